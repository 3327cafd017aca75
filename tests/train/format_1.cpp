#include "fixtures.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

std::filesystem::path of_first_release(const char* name) {
  return test_file("reference/format-1") / name;
}

/// The gradients do not depend on the weight, so the optimizer's file is all that a resume needs.
struct Descent {
  Descent() { adam.set_schedule(optim::cosine(10)); }

  void run_until(int64_t steps) {
    while (adam.steps() < steps) {
      adam.step([&] { return sum(w * tensor({1.0 + static_cast<double>(adam.steps()), -2.0})); });
    }
  }

  Tensor w = parameter(zeros({2}));
  optim::Adam adam{{{"w", w}}, {.lr = 0.1}};
};

struct SlopeFit {
  History run(const std::filesystem::path& checkpoint) {
    manual_seed(0);
    optim::Adam adam(model.parameters(), {.lr = 0.1});
    data::DataLoader loader(line(12, 2), {.batch_size = 4, .shuffle = true});
    return fit(model, loss, adam, loader,
               {.epochs = 4,
                .schedule = [](int64_t steps) { return optim::cosine(steps); },
                .metrics = metrics,
                .validation = line(5, 2),
                .keep_best = true,
                .checkpoint = {.path = checkpoint},
                .on_step = [&](const StepRecord&) { ++steps_taken; },
                .quiet = true});
  }

  Slope model;
  Loss loss = mse_loss;
  std::vector<Metric> metrics;
  int64_t steps_taken = 0;
};

}  // namespace

TEST_CASE("an optimizer's state from the first release resumes") {
  Descent unbroken, resumed;
  unbroken.run_until(5);
  assign(resumed.w, unbroken.w);
  optim::load(resumed.adam, of_first_release("optimizer.safetensors"));
  CHECK(resumed.adam.steps() == 5);

  unbroken.run_until(10);
  resumed.run_until(10);
  check_close(resumed.w, unbroken.w, 1e-6);
}

// Both were saved in the middle of the third epoch.
TEST_CASE("a checkpoint from the first release resumes") {
  const bool has_metric = GENERATE(false, true);
  const TemporaryFolder folder;
  copy_file(of_first_release(has_metric ? "fit-with-metric.safetensors" : "fit.safetensors"),
            folder / "run");
  SlopeFit unbroken, resumed;
  if (has_metric) unbroken.metrics = resumed.metrics = {metrics::mean_absolute_error()};
  const History expected = unbroken.run(""), history = resumed.run(folder / "run");

  CHECK(resumed.steps_taken == 12 - 7);
  check_close(resumed.model.w, unbroken.model.w, 1e-6);
  REQUIRE(history.epochs.size() == 4);
  for (size_t i = 0; i < 4; ++i) {
    CHECK(history.epochs[i].train.loss == Approx(expected.epochs[i].train.loss));
    if (has_metric)
      CHECK(history.epochs[i].train["mae"] == Approx(expected.epochs[i].train["mae"]));
  }

  resumed.loss = l1_loss;
  CHECK_THROWS_WITH(resumed.run(folder / "run"), mentions("the loss or the model has changed"));
}
