#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/nn/walk.hpp>
#include <tapegrad/train/data_parallel.hpp>
#include <tapegrad/train/evaluate.hpp>

#include "tally.hpp"

namespace tapegrad {
namespace {

// Each rank takes a run of whole batches, so that they are those of a single process.
void for_each_batch(nn::Module& model, data::DataLoader& loader, const Ranks& ranks,
                    const std::function<void(const data::Batch&)>& body) {
  const nn::ModeScope evaluating(model, false);
  const NoGrad no_grad;
  const ShardScope whole_batches(nullptr);
  const int64_t first = loader.size() * ranks.rank() / ranks.size();
  int64_t left = loader.size() * (ranks.rank() + 1) / ranks.size() - first;
  if (left == 0) return;
  if (ranks.size() > 1) {
    const data::LoaderPosition start = loader.next_start();
    loader.seek({start.seed, start.epoch, first * loader.options().batch_size});
  }
  for (const data::Batch& batch : loader) {
    body(batch);
    if (--left == 0) break;
  }
}

}  // namespace

Scores evaluate(nn::Layer& model, const Loss& loss, EvaluationData samples,
                const EvaluateOptions& options) {
  return evaluate(model, make_step(model, loss), std::move(samples), options);
}

Scores evaluate(nn::Module& model, const Step& step, EvaluationData samples,
                const EvaluateOptions& options) {
  check_metrics("evaluate", options.metrics);
  Ranks& ranks = options.ranks != nullptr ? *options.ranks : single_process();
  align_loader(ranks, samples.loader);
  Tally tally;
  for_each_batch(model, samples.loader, ranks,
                 [&](const data::Batch& batch) { tally.add(batch, step(batch), options.metrics); });
  tally.sum_over(ranks, options.metrics);
  return tally.means(options.metrics);
}

Tensor predict(nn::Layer& model, EvaluationData samples) {
  std::vector<Tensor> outputs;
  for_each_batch(model, samples.loader, single_process(),
                 [&](const data::Batch& batch) { outputs.push_back(model(batch.inputs)); });
  return cat(outputs);
}

}  // namespace tapegrad
