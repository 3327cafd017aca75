#include <cmath>

#include "fixtures.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

/// Passes its input on, and gives `fit` something to differentiate.
struct Identity : Slope {
  Identity() { assign(w, 1); }
};

/// The scores of `evaluate`, and of training and validation in an epoch that changes no weight.
std::vector<Scores> scores_in_batches_of(int64_t size, const data::Dataset& samples,
                                         const Loss& loss,
                                         const std::vector<Metric>& metrics = {}) {
  Identity model;
  optim::Sgd still(model.parameters(), {.lr = 0});
  data::DataLoader loader(samples, {.batch_size = size});
  const EpochRecord epoch =
      fit(model, loss, still, loader, {.metrics = metrics, .validation = loader, .quiet = true})
          .epochs.at(0);
  return {evaluate(model, loss, loader, {.metrics = metrics}), epoch.train, epoch.validation};
}

}  // namespace

TEST_CASE("an epoch's scores weigh each batch by its samples") {
  Slope model;
  const Step step = [&](const data::Batch& batch) {
    const double loss = batch.inputs.size(0) == 5 ? 1.2 : 1.3;
    return StepResult(sum(model.w) * 0 + loss, batch.inputs);
  };
  const Metric mean_input{
      "input", [](const Tensor& outputs, const Tensor&) { return mean(outputs).item<double>(); }};
  optim::Sgd sgd(model.parameters());
  data::DataLoader loader(line(8, 1), {.batch_size = 5});

  const History history = fit(model, step, sgd, loader, {.metrics = {mean_input}, .quiet = true});
  for (const Scores& scores :
       {history.epochs[0].train, evaluate(model, step, loader, {.metrics = {mean_input}})}) {
    CHECK(scores.samples == 8);
    CHECK(scores.loss == Approx(1.2375));
    CHECK(scores["input"] == Approx(4.5));
    CHECK_THROWS_WITH(scores["other"], mentions("\"other\" was not measured"));
  }
}

TEST_CASE("the built-in metrics") {
  const auto accuracy = metrics::accuracy().measure;
  CHECK(accuracy(tensor({{1.f, 2.f}, {4.f, 3.f}, {5.f, 5.f}, {0.f, 9.f}}), tensor({1, 0, 1, 1})) ==
        0.75);
  CHECK(accuracy(tensor({{{1.f, 4.f}, {2.f, 3.f}}}), tensor({{1, 1}})) == 0.5);
  CHECK_THROWS_WITH(accuracy(zeros({4, 2}), zeros({4, 1}, DType::i64)), mentions("[4, 1]"));
  CHECK(metrics::mean_absolute_error().measure(tensor({1.f, 5.f}), tensor({2.f, 2.f})) == 2);
}

TEST_CASE("accuracy leaves out ignored labels, and reads a lone output as a logit") {
  const auto accuracy = metrics::accuracy().measure;
  const Tensor scores = tensor({{1.f, 2.f}, {4.f, 3.f}, {0.f, 9.f}});
  CHECK(accuracy(scores, tensor({1, -100, 0})) == 0.5);
  CHECK(metrics::accuracy({.ignore_index = 0}).measure(scores, tensor({1, 0, 0})) == 1);
  CHECK_THROWS_WITH(accuracy(scores, tensor({1, 255, 0})), mentions("ignore_index"));

  const Tensor logits = tensor({2.f, -1.f, 0.1f, 3.f}), labels = tensor({1, 0, 1, 1});
  CHECK(accuracy(unsqueeze(logits, 1), labels) == 1);
  CHECK(accuracy(logits, labels == 1) == 1);
  CHECK(accuracy(unsqueeze(-logits, 1), unsqueeze(to(labels, DType::f32), 1)) == 0);
  CHECK(metrics::accuracy({.threshold = 0.5}).measure(sigmoid(logits), labels) == 1);
  CHECK_THROWS_WITH(accuracy(logits, 2 * labels - 1), mentions("label -1"));
}

// -log softmax([3, 0]) is [0.048587, 3.048587].
TEST_CASE("scores with class weights or ignored labels do not depend on the batch size") {
  const int64_t size = GENERATE(1, 2, 3);
  const Loss weighted = [](const Tensor& y, const Tensor& labels) {
    return cross_entropy(y, labels, {.weight = tensor({1.f, 9.f})});
  };
  const Tensor logits = expand(tensor({3.f, 0.f}), {4, 2});
  for (const Scores& scores :
       scores_in_batches_of(size, {slice(logits, 0, 0, 2), tensor({0, 1})}, weighted)) {
    CHECK(scores.loss == Approx(2.748587));
  }
  for (const Scores& scores : scores_in_batches_of(size, {logits, tensor({0, -100, 1, 1})},
                                                   cross_entropy, {metrics::accuracy()})) {
    CHECK(scores.loss == Approx(2.048587));
    CHECK(scores["accuracy"] == Approx(1.0 / 3));
  }
}

TEST_CASE("losses and metrics that are built on weighted means score as in one batch") {
  const int64_t size = GENERATE(1, 3, 7);
  const RandomStream random(5);
  const Tensor logits = randn({11, 3, 4}, DType::f32, random.fork(0));
  const Tensor ignored = rand({11, 4}, DType::f32, random.fork(1)) < 0.6;
  const Tensor labels = where(ignored, -100, randint(0, 3, {11, 4}, random.fork(2)));
  const Loss loss = [](const Tensor& y, const Tensor& t) {
    const Tensor each = cross_entropy(y, t, {.reduction = Reduction::none});
    return 2 * cross_entropy(y, t, {.weight = tensor({1.f, 9.f, 0.f}), .label_smoothing = 0.1}) +
           nll_loss(log_softmax(-y, 1), t) / 4 + weighted_mean(square(each), t == 1) + mean(y * y);
  };
  const Metric bits{"bits", [](const Tensor& y, const Tensor& t) {
                      return cross_entropy(y, t).item<double>() / std::log(2.0);
                    }};
  for (const Scores& scores : scores_in_batches_of(size, {logits, labels}, loss, {bits})) {
    CHECK(scores.loss == Approx(loss(logits, labels).item<double>()).epsilon(1e-5));
    CHECK(scores["bits"] == Approx(bits.measure(logits, labels)).epsilon(1e-5));
  }
}

TEST_CASE("evaluate goes through the samples once where batches weigh the same") {
  int calls = 0;
  const Loss loss = [&](const Tensor& y, const Tensor& labels) {
    ++calls;
    return cross_entropy(y, labels, {.label_smoothing = 0.1}) + mean(y * y);
  };
  evaluate(Identity(), loss, data::DataLoader(quadrants(20), {.batch_size = 7}));
  CHECK(calls == 3);
}

TEST_CASE("weighted_mean broadcasts its weights") {
  const Tensor terms = tensor({{1., 2.}, {3., 4.}}, DType::f64);
  const Tensor weights = tensor({1., 3.}, DType::f64);
  CHECK(weighted_mean(terms, weights).item<double>() == 22.0 / 8);
  check_close(grad([&](const Tensor& x) { return weighted_mean(x, weights); })(terms),
              expand(weights / 8, {2, 2}), 1e-15);
  CHECK_THROWS_WITH(weighted_mean(weights, terms), mentions("do not broadcast"));
}
