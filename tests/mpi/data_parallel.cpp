// Every rank runs these tests. Each trains alone first, which gives what the ranks must match.
#include <tapegrad/mpi.hpp>
#include <tapegrad/optim/lbfgs.hpp>
#include <tapegrad/tapegrad.hpp>

#include <csignal>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

constexpr double tolerance = 1e-9;
constexpr int64_t ignored = -100;

Ranks& world() { return mpi::world(); }
bool is_last_rank() { return world().rank() == world().size() - 1; }

// Images [1, 6, 6] in three classes.
data::Dataset images(int64_t count, bool with_ignored = false) {
  const Tensor inputs = randn({count, 1, 6, 6}, DType::f64, RandomStream(1));
  const Tensor labels = argmax(narrow(flatten(inputs, 1), 1, 14, 3), 1);
  const Tensor hidden = rand({count}, DType::f64, RandomStream(2)) < 0.3;
  return {inputs, with_ignored ? where(hidden, ignored, labels) : labels};
}

struct ImageNet : nn::Layer {
  nn::Sequential body{nn::Conv2d{1, 3, 3}, nn::BatchNorm2d{3}, nn::Tanh{},         nn::Dropout{0.2},
                      nn::Flatten{},       nn::Linear{48, 8},  nn::BatchNorm1d{8}, nn::Tanh{},
                      nn::Dropout{0.2},    nn::Linear{8, 3}};
  Tensor rare = parameter(ones({3}));  // has a gradient only where a sample is bright
  Tensor unused = parameter(ones({2}));

  Tensor forward(const Tensor& images) const override {
    const Tensor x = to(images, rare.dtype());
    const Tensor bright = to(narrow(flatten(x, 1), 1, 14, 1) > 1.2, x.dtype());
    return sum(bright).item<double>() > 0 ? body(x) + bright * rare : body(x);
  }
  void visit(nn::Visitor& v) override {
    v("body", body);
    v("rare", rare);
    v("unused", unused);
  }
};

// Reads an image as a sequence of rows, time first.
struct SequenceNet : nn::Layer {
  nn::TransformerEncoderLayer block{6, 2, {.dim_feedforward = 8, .dropout = 0.2}};
  nn::GRU gru{6, 4, {.num_layers = 2, .dropout = 0.2}};
  nn::Linear head{4, 3};

  Tensor forward(const Tensor& x) const override {
    return head(mean(gru(block(transpose(squeeze(x, 1), 0, 1))).output, 0));
  }
  void visit(nn::Visitor& v) override {
    v("block", block);
    v("gru", gru);
    v("head", head);
  }
};

// Gradients too large for a bucket: `a` and `b` are given the same one, and `c` a transposed one.
struct WideNet : nn::Layer {
  nn::Linear first{36, 1000};
  Tensor a = parameter(randn({1000, 33}) / 30), b = parameter(zeros({1000, 33}));
  Tensor c = parameter(zeros({33, 1000}));

  Tensor forward(const Tensor& x) const override {
    const Tensor hidden = tanh(first(flatten(x, 1)));
    return matmul(hidden, a + b) + matmul(hidden, clone(transpose(c, 0, 1)));
  }
  void visit(nn::Visitor& v) override {
    v("first", first);
    v("a", a);
    v("b", b);
    v("c", c);
  }
};

// Only rank 0 is seeded as the single process is.
template <class Net>
Net make_net(const Ranks& ranks) {
  manual_seed(ranks.rank());
  Net net;
  nn::to(net, DType::f64);
  return net;
}

struct Trained {
  NamedTensors state;
  History history{};
};

struct Setting {
  data::Dataset samples;
  data::LoaderOptions batches{.batch_size = 10, .shuffle = true};
  Loss loss = cross_entropy;
  FitOptions options{.epochs = 3};
};

template <class Net = ImageNet>
Trained fit_on(Ranks& ranks, Setting setting) {
  Net net = make_net<Net>(ranks);
  data::DataLoader loader(setting.samples, setting.batches);
  optim::Momentum optimizer(net.parameters(), {.lr = 0.01, .weight_decay = 0.01});
  setting.options.quiet = true;
  setting.options.ranks = &ranks;
  History history = fit(net, setting.loss, optimizer, loader, setting.options);
  return {net.state(), std::move(history)};
}

void check_follows(const Trained& found, const Trained& wanted) {
  for (size_t i = 0; i < wanted.state.size(); ++i) {
    INFO(wanted.state[i].name);
    check_close(found.state[i].tensor, wanted.state[i].tensor, tolerance);
  }
  REQUIRE(found.history.steps.size() == wanted.history.steps.size());
  for (size_t i = 0; i < wanted.history.steps.size(); ++i) {
    CHECK(std::abs(found.history.steps[i].loss / wanted.history.steps[i].loss - 1) < tolerance);
  }
}

void check_ranks_agree_to_the_bit(const Trained& trained) {
  for (const NamedTensor& part : trained.state) {
    const std::vector<double> own = part.tensor.to_vector<double>();
    std::vector<double> of_rank_0 = own;
    world().broadcast(std::as_writable_bytes(std::span(of_rank_0)));
    CHECK(own == of_rank_0);
  }
}

void check_same_scores(const Scores& found, const Scores& wanted) {
  CHECK(found.samples == wanted.samples);
  CHECK(std::abs(found.loss / wanted.loss - 1) < tolerance);
  CHECK(std::abs(found["accuracy"] - wanted["accuracy"]) < tolerance);
}

template <class Net = ImageNet>
void check_fit_follows(const Setting& setting) {
  const Trained together = fit_on<Net>(world(), setting);
  check_ranks_agree_to_the_bit(together);
  check_follows(together, fit_on<Net>(single_process(), setting));
}

}  // namespace

TEST_CASE("200 steps of fit, with uneven and empty shards") {
  REQUIRE(world().size() > 1);
  const Setting setting{
      .samples = images(4 * 13 + 3),
      .batches = {.batch_size = 13, .shuffle = true, .augment = data::Augmentation{}},
      .options = {.epochs = 40,
                  .max_grad_norm = 2,
                  .metrics = {metrics::accuracy()},
                  .validation = data::DataLoader(images(25),
                                                 {.batch_size = 10, .shuffle = true, .seed = 1})}};
  const Trained alone = fit_on(single_process(), setting), together = fit_on(world(), setting);
  CHECK(together.history.steps.size() == 200);
  check_follows(together, alone);
  check_ranks_agree_to_the_bit(together);
  check_same_scores(together.history.epochs.back().train, alone.history.epochs.back().train);
  check_same_scores(together.history.epochs.back().validation,
                    alone.history.epochs.back().validation);
}

TEST_CASE("a last batch of two, or of one, which joins the one before") {
  check_fit_follows({.samples = images(22)});
  check_fit_follows({.samples = images(21)});
}

TEST_CASE("noise that a loss draws for each sample") {
  const auto noisy_loss = [](const Tensor& logits, const Tensor& labels) {
    return cross_entropy(logits + randn_like(logits), labels);
  };
  check_fit_follows({.samples = images(23), .loss = noisy_loss});
}

TEST_CASE("dropout in attention and in layers that put time first") {
  check_fit_follows<SequenceNet>(
      {.samples = images(25), .batches = {.batch_size = 12, .workers = 1}});
}

TEST_CASE("large gradients, also shared and strided ones, and a last batch of one") {
  check_fit_follows<WideNet>({.samples = images(21)});
}

TEST_CASE("means that ignore labels or weight classes") {
  const Tensor weight = tensor({0.2, 1.0, 3.0});
  check_fit_follows({.samples = images(30, true)});
  check_fit_follows(
      {.samples = images(30, true), .loss = [&](const Tensor& logits, const Tensor& labels) {
         return cross_entropy(logits, labels, {.weight = weight, .label_smoothing = 0.1});
       }});
}

TEST_CASE("the scores of a loss with several weighted means") {
  const Tensor weight = tensor({0.2, 1.0, 3.0});
  const Loss loss = [&](const Tensor& logits, const Tensor& labels) {
    return 2 * cross_entropy(logits, labels, {.weight = weight}) +
           weighted_mean(square(logits), unsqueeze(labels == 1, 1)) + mean(abs(logits));
  };
  const Setting setting{
      .samples = images(31, true),
      .loss = loss,
      .options = {.metrics = {metrics::accuracy()},
                  .validation = data::DataLoader(images(9, true), {.batch_size = 4})}};
  const EpochRecord found = fit_on(world(), setting).history.epochs.at(0);
  const EpochRecord wanted = fit_on(single_process(), setting).history.epochs.at(0);
  check_same_scores(found.train, wanted.train);
  check_same_scores(found.validation, wanted.validation);
}

TEST_CASE("a loop of one's own, with a second derivative through batch norm") {
  const auto train = [](Ranks& ranks) {
    auto net = make_net<ImageNet>(ranks);
    data::DataLoader loader(images(23), {.batch_size = 10, .shuffle = true});
    optim::Sgd sgd(net.parameters(), {.lr = 0.01});
    DataParallel parallel(ranks, net);
    History losses;
    for (int epoch = 0; epoch < 3; ++epoch) {
      for (const data::Batch& batch : parallel.shards(loader)) {
        Tape tape;
        const Tensor slope =
            grad([&](const Tensor& x) { return sum(square(net(x))); })(batch.inputs);
        const Tensor loss = cross_entropy(net(batch.inputs), batch.targets) + mean(square(slope));
        losses.steps.push_back({.loss = parallel.mean(loss.item<double>())});
        sgd.step(parallel.gradients(tape, loss));
        if (ranks.rank() == 0) evaluate(net, cross_entropy, images(4));
      }
    }
    return Trained{net.state(), losses};
  };
  check_follows(train(world()), train(single_process()));
}

TEST_CASE("L-BFGS tries the same points on every rank") {
  const auto train = [](Ranks& ranks) {
    auto net = make_net<ImageNet>(ranks);
    net.body = nn::Sequential{nn::Flatten{}, nn::Linear{36, 3}};
    nn::to(net, DType::f64);
    data::DataLoader loader(images(101), {.batch_size = 101});
    optim::Lbfgs lbfgs(net.parameters());
    History history =
        fit(net, cross_entropy, lbfgs, loader, {.epochs = 4, .quiet = true, .ranks = &ranks});
    return Trained{net.state(), history};
  };
  check_follows(train(world()), train(single_process()));
}

TEST_CASE("a rank reads only its own samples") {
  int64_t read = 0;
  const auto samples = data::Dataset::from_samples(24, [&](int64_t) {
    ++read;
    return data::Sample{ones({1, 6, 6}, DType::f64), tensor(0)};
  });
  const Setting setting{.samples = samples, .batches = {.batch_size = 12}, .options = {}};
  read = 0;
  fit_on<WideNet>(world(), setting);
  CHECK(read == 24 / world().size());
}

TEST_CASE("one rank stops all, and the checkpoint resumes on another number of ranks") {
  const TemporaryFolder folder;  // each rank's own
  Setting whole{.samples = images(42)};
  const Trained wanted = fit_on(single_process(), whole);
  whole.options.checkpoint = {.path = folder / "run", .every_seconds = 0, .pass_on_signals = false};
  Setting start = whole;

  SECTION("from one process") {
    start.options.stop_when = [](const StepRecord& step) { return step.step == 7; };
    if (world().rank() == 0) fit_on(single_process(), start);
    check_follows(fit_on(world(), whole), wanted);
    CHECK(exists(folder / "run") == (world().rank() == 0));
  }
  SECTION("to one process") {
    start.options.stop_when = [](const StepRecord& step) {
      return is_last_rank() && step.step == 7;
    };
    CHECK(fit_on(world(), start).history.ending == Ending::stopped);
    check_follows(fit_on(single_process(), whole), wanted);
  }
  SECTION("after a signal") {
    start.options.on_step = [](const StepRecord& step) {
      if (is_last_rank() && step.step == 7) std::raise(SIGTERM);
    };
    const History history = fit_on(world(), start).history;
    CHECK(history.ending == Ending::interrupted);
    CHECK(history.steps.size() == 7);
    check_follows(fit_on(world(), whole), wanted);
  }
}

TEST_CASE("what goes wrong on one rank is refused on all") {
  const Loss diverging = [](const Tensor& logits, const Tensor& labels) {
    return cross_entropy(logits, labels) / (is_last_rank() ? 0 : 1);
  };
  CHECK_THROWS_AS(fit_on(world(), {.samples = images(20), .loss = diverging}), Diverged);
  CHECK_THROWS_WITH(fit_on(world(), {.samples = images(is_last_rank() ? 30 : 20)}),
                    mentions(is_last_rank() ? "30 samples" : "another rank"));
  nn::Linear layer{2, is_last_rank() ? 3 : 4};
  CHECK_THROWS_WITH(DataParallel(world(), layer), mentions("rank 0"));
}

TEST_CASE("gradients that would stay on one rank are refused") {
  auto net = make_net<WideNet>(world());
  const Tensor scale = parameter(ones({}, DType::f64));
  data::DataLoader loader(images(8));
  DataParallel parallel(world(), net);
  for (const data::Batch& batch : parallel.shards(loader)) {
    Tape tape;
    CHECK_THROWS_WITH(parallel.gradients(tape, scale * mean(net(batch.inputs))),
                      mentions("not the model's"));
  }
  Tape tape;
  CHECK_THROWS_WITH(parallel.gradients(tape, sum(net.a)), mentions("no batch in hand"));
}

// It is run alone: even though this rank exits with 0, the one that waits for it must end.
TEST_CASE("a rank leaves by an exception", "[.throws]") {
  const auto on_step = [](const StepRecord&) {
    if (is_last_rank()) fail("test", "this rank gives up");
  };
  CHECK_THROWS(fit_on(world(), {.samples = images(20), .options = {.on_step = on_step}}));
}
