#include "fixtures.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

/// One sample, x = 1 and y = 1, on which each step of SGD at 0.25 halves the distance from w to 1.
struct Halving {
  Slope model;
  optim::Sgd sgd{model.parameters(), {.lr = 0.25}};
  data::DataLoader loader{line(1, 1)};

  History fit(FitOptions options) {
    options.quiet = true;
    return tapegrad::fit(model, mse_loss, sgd, loader, options);
  }
  double w() const { return model.w.item<double>(); }
};

}  // namespace

TEST_CASE("fit takes the same steps as a loop written by hand") {
  const auto make = [] {
    manual_seed(1);
    return nn::Sequential{nn::Linear{2, 16}, nn::ReLU{}, nn::Dropout{0.1}, nn::Linear{16, 2}};
  };
  const data::LoaderOptions batches{.batch_size = 16, .shuffle = true, .seed = 2};

  nn::Sequential by_hand = make();
  optim::Adam adam(by_hand.parameters(), {.lr = 0.03});
  adam.set_schedule(optim::cosine(12 * 13));
  data::DataLoader loader(quadrants(200), batches);
  for (int epoch = 0; epoch < 12; ++epoch) {
    for (const auto& [inputs, targets] : loader) {
      Tape tape;
      adam.step(tape.gradients(cross_entropy(by_hand(inputs), targets)));
    }
  }

  nn::Sequential fitted = make();
  optim::Adam other_adam(fitted.parameters(), {.lr = 0.03});
  data::DataLoader other_loader(quadrants(200), batches);
  const History history = fit(fitted, cross_entropy, other_adam, other_loader,
                              {.epochs = 12,
                               .schedule = [](int64_t steps) { return optim::cosine(steps); },
                               .metrics = {metrics::accuracy()},
                               .quiet = true});
  check_same_state(fitted, by_hand);
  CHECK(history.ending == Ending::completed);
  CHECK(history.steps.size() == 12 * 13);
  CHECK(history.steps.front().lr == 0.03);
  CHECK(history.epochs.back().train["accuracy"] > 0.85);
  CHECK(std::ranges::is_sorted(history.steps, {}, &StepRecord::seconds));
}

TEST_CASE("evaluate and predict use evaluation mode, and fit training mode, and all restore it") {
  nn::Sequential model{Slope{}, nn::Dropout{0.5}};
  assign(model.parameters()[0].tensor, 2);
  const data::Dataset samples = line(300, 2);
  CHECK(evaluate(model, mse_loss, samples).loss == 0);
  check_equal(predict(model, samples), samples.targets());
  CHECK(model[1].is_training());

  optim::Sgd sgd(model.parameters(), {.lr = 0});
  data::DataLoader loader(samples);
  const auto training_loss = [&] {
    return fit(model, mse_loss, sgd, loader, {.quiet = true}).epochs[0].train.loss;
  };
  model[1].eval();
  CHECK(training_loss() == 0);
  model.eval();
  CHECK(training_loss() > 0);
  CHECK_FALSE(model.is_training());
}

TEST_CASE("with batch norm, a last batch of one joins the batch before it") {
  nn::Sequential model{nn::Linear{2, 4}, nn::BatchNorm1d{4}, nn::Linear{4, 2}};
  std::vector<int64_t> sizes;
  const auto loss = [&](const Tensor& outputs, const Tensor& targets) {
    sizes.push_back(targets.size(0));
    return cross_entropy(outputs, targets);
  };
  int64_t planned_steps = 0;
  const auto schedule = [&](int64_t steps) { return optim::cosine(planned_steps = steps); };
  optim::Sgd sgd(model.parameters());
  data::DataLoader loader(quadrants(9), {.batch_size = 4, .shuffle = true});

  const History history =
      fit(model, loss, sgd, loader, {.epochs = 2, .schedule = schedule, .quiet = true});
  CHECK(sizes == std::vector<int64_t>{4, 5, 4, 5});
  CHECK(planned_steps == 4);
  CHECK(history.epochs[1].train.samples == 9);
}

TEST_CASE("a validation split is never trained on") {
  Slope model;
  std::vector<float> trained, validated;
  const Step step = [&](const data::Batch& batch) {
    for (const float x : batch.inputs.to_vector<float>()) {
      (model.is_training() ? trained : validated).push_back(x);
    }
    return mse_loss(model(batch.inputs), batch.targets);
  };
  optim::Sgd sgd(model.parameters(), {.lr = 1e-3});
  data::DataLoader loader(line(20, 1), {.batch_size = 4, .shuffle = true});
  const History history =
      fit(model, step, sgd, loader, {.epochs = 2, .validation_split = 0.25, .quiet = true});

  CHECK(history.epochs[1].train.samples == 15);
  CHECK(history.epochs[1].validation.samples == 5);
  CHECK(std::ranges::find_first_of(trained, validated) == trained.end());
}

// w goes through 1/2, 3/4, 7/8, ..., and the validation data wants 3/4.
TEST_CASE("early stopping and keeping the best weights") {
  Halving run;
  FitOptions options{.epochs = 20, .validation = line(1, 0.75), .patience = 3};

  SECTION("the last weights stay unless asked") {
    const History history = run.fit(options);
    CHECK(history.ending == Ending::no_improvement);
    CHECK(history.best_epoch == 2);
    CHECK(history.epochs.size() == 5);
    CHECK(run.w() == 31.0 / 32);
  }
  SECTION("the best come back") {
    options.keep_best = true;
    run.fit(options);
    CHECK(run.w() == 0.75);
  }
  SECTION("by a metric that should rise, and by enough") {
    const auto output = [](const Tensor& y, const Tensor&) { return y.item<double>(); };
    options.metrics = {{.name = "output", .measure = output, .higher_is_better = true}};
    options.monitor = "output";
    options.min_improvement = 0.12;
    CHECK(run.fit(options).best_epoch == 3);
  }
  SECTION("a plateau schedule hears of each epoch") {
    run.sgd.set_schedule(optim::reduce_on_plateau({.factor = 0.5, .patience = 0}));
    const History history = run.fit(options);
    CHECK(history.epochs[2].lr == 0.25);
    CHECK(history.epochs[3].lr == 0.125);
  }
}

TEST_CASE("callbacks see every step and epoch, and can stop fit") {
  Halving run;
  std::vector<double> losses;
  std::vector<int64_t> epochs;
  const History history = run.fit(
      {.epochs = 10,
       .on_step = [&](const StepRecord& step) { losses.push_back(step.loss); },
       .on_epoch = [&](const History& so_far) { epochs.push_back(so_far.epochs.back().epoch); },
       .stop_when = [](const StepRecord& step) { return step.step == 3; }});
  CHECK(history.ending == Ending::stopped);
  CHECK(losses == std::vector{1.0, 0.25, 0.0625});
  CHECK(epochs == std::vector<int64_t>{1, 2, 3});
}

TEST_CASE("fit clips gradients") {
  Halving run;
  run.fit({.max_grad_norm = 0.5});
  CHECK(run.w() == Approx(0.25 * 0.5));
}

TEST_CASE("fit serves an optimizer that searches along a line") {
  Slope model;
  optim::Lbfgs lbfgs(model.parameters());
  data::DataLoader loader(line(10, 3));
  const History history = fit(model, mse_loss, lbfgs, loader, {.epochs = 5, .quiet = true});
  CHECK(model.w.item<double>() == Approx(3));
  CHECK(history.epochs[0].train.samples == 10);
}

TEST_CASE("the loss curve of a long run stays small") {
  Slope model;
  optim::Sgd sgd(model.parameters());
  data::DataLoader loader(line(5000, 1), {.batch_size = 1});
  const Step step_number = [&](const data::Batch& batch) {
    return sum(model.w * 0 + batch.inputs);
  };
  const History history = fit(model, step_number, sgd, loader, {.quiet = true});
  REQUIRE(history.steps.size() == 1250);
  CHECK(std::ranges::all_of(history.steps, [step = 0](const StepRecord& record) mutable {
    step += 4;
    return record.step == step && record.loss == step - 1.5;
  }));
}

TEST_CASE("fit names a wrong option") {
  Halving run;
  CHECK_THROWS_WITH(run.fit({.epochs = -1}), mentions("epochs"));
  CHECK_THROWS_WITH(run.fit({.validation_split = 1}), mentions("validation_split"));
  CHECK_THROWS_WITH(run.fit({.validation = line(1, 1), .validation_split = 0.5}),
                    mentions("not both"));
  CHECK_THROWS_WITH(run.fit({.monitor = "accuracy"}), mentions("monitor \"accuracy\""));
  CHECK_THROWS_WITH(run.fit({.metrics = {metrics::accuracy(), metrics::accuracy()}}),
                    mentions("a name of its own"));

  const Step loss_alone = [&](const data::Batch&) { return sum(run.model.w); };
  CHECK_THROWS_WITH(evaluate(run.model, loss_alone, line(2, 1), {.metrics = {metrics::accuracy()}}),
                    mentions("return {loss, outputs}"));
  const Step unreduced = [&](const data::Batch& batch) { return run.model(batch.inputs); };
  CHECK_THROWS_WITH(evaluate(run.model, unreduced, line(2, 1)), mentions("one number"));
  CHECK(run.w() == 0);
}

TEST_CASE("durations are short to read") {
  CHECK(format_duration(0.84) == "0.8s");
  CHECK(format_duration(59.6) == "1m00s");
  CHECK(format_duration(187) == "3m07s");
  CHECK(format_duration(7500) == "2h05m");
}
