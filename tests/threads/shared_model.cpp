#include <tapegrad/nn.hpp>

#include <cmath>
#include <future>
#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

constexpr int thread_count = 8, rounds = 3;

// Large enough that its ops are shared out among workers in turn.
struct SharedModel : nn::Layer {
  explicit SharedModel(double p)
      : block(32, 4, {.dim_feedforward = 64, .dropout = p, .batch_first = true}),
        rnn(32, 32, {.num_layers = 2, .batch_first = true, .dropout = p}),
        drop(p) {}

  Tensor forward(const Tensor& tokens) const override {
    const Tensor features = rnn(block(words(tokens), {.is_causal = true})).output;
    return head(drop(norm(flatten(features, 0, 1))));
  }
  void visit(nn::Visitor& v) override {
    v("words", words);
    v("block", block);
    v("rnn", rnn);
    v("drop", drop);
    v("norm", norm);
    v("head", head);
  }

  nn::Embedding words{11, 32};
  nn::TransformerEncoderLayer block;
  nn::LSTM rnn;
  nn::Dropout drop;
  nn::BatchNorm1d norm{32};
  nn::Linear head{32, 11};
};

// The logits of one pass without a tape, then the gradients of another, in one row.
Tensor infer_and_differentiate(const SharedModel& model, int seed) {
  const Tensor tokens = randint(0, 11, {8, 24}, RandomStream(seed));
  std::vector<Tensor> parts{detach(flatten(model(tokens)))};
  Tape tape;
  const Gradients gradients = tape.gradients(cross_entropy(model(tokens), flatten(tokens)));
  for (const NamedTensor& named : model.parameters())
    parts.push_back(flatten(gradients[named.tensor]));
  return cat(parts);
}

// Each thread's last result. Checks belong to the main thread, and futures carry errors to it.
std::vector<Tensor> run_on_threads(const SharedModel& model) {
  std::vector<std::future<Tensor>> futures;
  std::vector<std::thread> threads;
  for (int seed = 0; seed < thread_count; ++seed) {
    std::packaged_task<Tensor()> task([&model, seed] {
      for (int round = 1; round < rounds; ++round) infer_and_differentiate(model, seed);
      return infer_and_differentiate(model, seed);
    });
    futures.push_back(task.get_future());
    threads.emplace_back(std::move(task));
  }
  for (std::thread& thread : threads) thread.join();
  std::vector<Tensor> results;
  for (auto& future : futures) results.push_back(future.get());
  return results;
}

}  // namespace

TEST_CASE("threads that share a model get what each would get alone") {
  const bool training = GENERATE(false, true);
  manual_seed(0);
  SharedModel model(training ? 0 : 0.2);
  model.train(training);
  const std::vector<Tensor> results = run_on_threads(model);
  for (int seed = 0; seed < thread_count; ++seed)
    check_equal(results[seed], infer_and_differentiate(model, seed));
}

TEST_CASE("threads share a model in training mode, with dropout and batch norm") {
  manual_seed(0);
  const SharedModel model(0.2);
  for (const Tensor& result : run_on_threads(model))
    CHECK(std::isfinite(sum(result).item<double>()));
  CHECK(model.norm.num_batches_tracked.item<int>() == thread_count * rounds * 2);
}
