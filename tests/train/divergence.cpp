#include <cmath>

#include "fixtures.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

data::Dataset with_input(data::Dataset samples, int64_t index, double value) {
  const auto [inputs, targets] = samples.all();
  assign(inputs[index][0], value);
  return {inputs, targets};
}

}  // namespace

TEST_CASE("a loss that is not finite stops fit before it reaches the weights") {
  Slope model;
  optim::Sgd sgd(model.parameters(), {.lr = 0.25});
  data::DataLoader loader({ones({3, 1}), tensor({{1.f}, {1.f}, {NAN}})}, {.batch_size = 1});
  CHECK_THROWS_WITH(fit(model, mse_loss, sgd, loader, {.quiet = true}),
                    mentions("nan after step 2"));
  CHECK(model.w.item<double>() == 0.75);
}

TEST_CASE("a finite loss with an infinite gradient leaves the weights alone") {
  Slope model;
  optim::Sgd sgd(model.parameters());
  data::DataLoader loader(line(1, 1));
  const Step steep = [&](const data::Batch&) { return sum(sqrt(model.w)); };
  const double max_grad_norm = GENERATE(0, 1);
  CHECK_THROWS_WITH(fit(model, steep, sgd, loader, {.max_grad_norm = max_grad_norm, .quiet = true}),
                    mentions("the gradient of \"w\" is inf"));
  CHECK(model.w.item<double>() == 0);
}

TEST_CASE("an update that overflows is reported") {
  Slope model;
  optim::Sgd sgd(model.parameters(), {.lr = 1e30});
  data::DataLoader loader(line(1, 1e10));
  CHECK_THROWS_AS(fit(model, mse_loss, sgd, loader, {.quiet = true}), Diverged);
}

TEST_CASE("a sample that is huge or not finite is named, and the model is as before its step") {
  const double value = GENERATE(as<double>(), NAN, INFINITY, 1e30);
  const bool has_batch_norm = GENERATE(true, false);
  CAPTURE(value, has_batch_norm);
  nn::Sequential model{nn::Linear{2, 4}};
  if (has_batch_norm) model.add(nn::BatchNorm1d{4});
  model.add(nn::Linear{4, 2});
  optim::Adam adam(model.parameters());
  data::DataLoader loader(with_input(quadrants(16), 9, value), {.batch_size = 4});
  const Loss loss = [](const Tensor& y, const Tensor&) { return mean(abs(y)); };

  nn::Sequential before;
  const auto remember = [&](const StepRecord&) { before = nn::clone(model); };
  CHECK_THROWS_WITH(fit(model, loss, adam, loader, {.on_step = remember, .quiet = true}),
                    mentions("input of training sample 9"));
  CHECK(adam.steps() == 2);
  check_same_state(model, before);
}

TEST_CASE("a validation loss or monitored score that is NaN is an error") {
  Slope model;
  optim::Sgd sgd(model.parameters());
  data::DataLoader loader(line(2, 1));
  FitOptions options{.epochs = 9, .patience = 2, .quiet = true};
  std::string complaint;

  SECTION("the loss") {
    options.validation = with_input(line(5, 1), 3, NAN);
    complaint =
        "the validation loss is nan after step 1, in epoch 1. The input of validation sample 3";
  }
  SECTION("a metric") {
    options.metrics = {{"precision", [](const Tensor&, const Tensor&) { return NAN; }}};
    options.monitor = "precision";
    complaint = "precision is nan in epoch 2";
  }
  CHECK_THROWS_WITH(fit(model, mse_loss, sgd, loader, options), mentions(complaint));
}

TEST_CASE("the points that L-BFGS only tries do not reach the running statistics") {
  nn::Sequential model{nn::Linear{2, 2}, nn::BatchNorm1d{2}};
  nn::Sequential called_once = nn::clone(model);
  called_once(quadrants(16).all().inputs);
  optim::Lbfgs lbfgs(model.parameters());
  data::DataLoader loader(quadrants(16));
  fit(model, cross_entropy, lbfgs, loader, {.quiet = true});
  check_equal(model.state().at(5).tensor, called_once.state().at(5).tensor);
}
