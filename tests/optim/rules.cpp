#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "common.hpp"

using namespace tapegrad;
using namespace tapegrad::optim;
using namespace tapegrad::testing;

namespace {

constexpr int64_t reference_steps = 200;

double relative_error(const Tensor& actual, const Tensor& expected) {
  const Tensor wanted = to(expected, DType::f64);
  return std::sqrt((sum(square(actual - wanted)) / sum(square(wanted))).item<double>());
}

Tensor reference_gradient(int64_t step, DType dtype) {
  return to(kernels::select(from_pytorch("gradients"), 0, step), dtype);
}

// Follows the fixed gradients in both dtypes, and returns the rate of each step.
Tensor check_against_pytorch(const std::string& name, const OptimizerFactory& make,
                             const Schedule& schedule = {}) {
  const std::vector<double> metrics = from_pytorch("metrics").to_vector<double>();
  std::vector<double> rates(reference_steps);
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Tensor expected = from_pytorch(fmt::format("{} {}", name, dtype));
    const Tensor w = parameter(to(from_pytorch("start"), dtype));
    const auto optimizer = make({{"w", w}});
    optimizer->set_schedule(schedule);
    for (int64_t step = 0, row = 0; step < reference_steps; ++step) {
      rates[step] = optimizer->lr();
      optimizer->step(given({{w, reference_gradient(step, dtype)}}));
      optimizer->report(metrics[step]);
      if (!Axes{1, 20, 100, 200}.contains(optimizer->steps())) continue;
      CAPTURE(name, dtype, step);
      CHECK(relative_error(w, kernels::select(expected, 0, row++)) <
            (dtype == DType::f32 ? 1e-5 : 1e-10));
    }
  }
  return tensor(rates);
}

const std::map<std::string, OptimizerFactory>& pytorch_rules() {
  static const std::map<std::string, OptimizerFactory> rules{
      {"sgd", factory<Sgd>()},
      {"sgd tuned", factory<Sgd>({.lr = 0.05, .weight_decay = 0.1})},
      {"momentum", factory<Momentum>()},
      {"momentum tuned", factory<Momentum>({.lr = 0.02, .momentum = 0.8, .weight_decay = 0.1})},
      {"nesterov",
       factory<Momentum>({.lr = 0.02, .momentum = 0.8, .weight_decay = 0.1, .nesterov = true})},
      {"adagrad", factory<AdaGrad>()},
      {"adagrad tuned", factory<AdaGrad>({.lr = 0.02, .eps = 1e-3, .weight_decay = 0.1})},
      {"rmsprop", factory<RmsProp>()},
      {"rmsprop tuned",
       factory<RmsProp>({.lr = 2e-3, .decay = 0.99, .eps = 1e-2, .weight_decay = 0.1})},
      {"adadelta", factory<AdaDelta>()},
      {"adadelta tuned",
       factory<AdaDelta>({.lr = 0.5, .decay = 0.95, .eps = 1e-4, .weight_decay = 0.1})},
      {"adam", factory<Adam>()},
      {"adam tuned",
       factory<Adam>({.lr = 0.01, .beta1 = 0.8, .beta2 = 0.95, .eps = 1e-3, .weight_decay = 0.1})},
      {"amsgrad", factory<Adam>({.lr = 0.01, .beta2 = 0.95, .amsgrad = true})},
      {"adamw", factory<AdamW>()},
      {"adamw tuned", factory<AdamW>({0.01, 0.8, 0.95, 1e-3, 0.1, true})},
  };
  return rules;
}

// Three steps on tensors of the given sizes, cut from one vector, which it returns.
Tensor step_in_pieces(const OptimizerFactory& make, const std::vector<int64_t>& sizes) {
  int64_t total = 0;
  for (const int64_t size : sizes) total += size;
  Tensor whole = sin(arange(total, DType::f32));
  NamedTensors pieces;
  std::vector<Tensor> places;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    places.push_back(kernels::slice(whole, 0, start, start + size));
    pieces.push_back({"piece", parameter(places.back())});
    start += size;
  }
  const auto optimizer = make(pieces);
  for (int step = 0; step < 3; ++step) {
    Gradients gradients;
    for (const NamedTensor& piece : pieces) gradients.set(piece.tensor, piece.tensor + step);
    optimizer->step(gradients);
  }
  for (size_t i = 0; i < places.size(); ++i) assign(places[i], pieces[i].tensor);
  return whole;
}

}  // namespace

TEST_CASE("rules follow PyTorch for 200 steps on every instruction set") {
  for_each_instruction_set([] {
    for (const auto& [name, make] : pytorch_rules()) check_against_pytorch(name, make);
  });
}

TEST_CASE("schedules follow PyTorch for 200 steps") {
  const std::map<std::string, Schedule> schedules{
      {"step_decay", step_decay(30, 0.5)},
      {"exponential", exponential(0.98)},
      {"cosine", cosine(200, 0.1)},
      {"warmup", warmup(20)},
      {"warm cosine", warmup(30, cosine(170), 0.1)},
      {"one_cycle", one_cycle(200)},
      {"one_cycle tuned", one_cycle(200, {.pct_start = 0.123,
                                          .div_factor = 10,
                                          .final_div_factor = 100,
                                          .cycle_momentum = true})},
      {"plateau", reduce_on_plateau()},
      {"plateau tuned", reduce_on_plateau({.factor = 0.7,
                                           .patience = 3,
                                           .threshold = 0.01,
                                           .cooldown = 5,
                                           .min_factor = 0.01,
                                           .maximize = true})},
      {"function", [](int64_t step) { return 1 / std::sqrt(1 + step); }},
  };
  for (const auto& [name, schedule] : schedules) {
    INFO(name);
    const Tensor rates = check_against_pytorch(name, factory<Adam>({.lr = 0.05}), schedule);
    const Tensor expected = from_pytorch(name + " rates");
    CHECK(expected.to_vector<double>().back() != expected.to_vector<double>().front());
    check_close(rates / expected, ones_like(expected), 1e-10);
  }
}

TEST_CASE("Lion follows its formula") {
  for_each_instruction_set([] {
    for (const DType dtype : {DType::f32, DType::f64}) {
      const Tensor w = parameter(to(from_pytorch("start"), dtype));
      Lion lion({{"w", w}}, {.lr = 0.01, .weight_decay = 0.1});
      Tensor expected = to(from_pytorch("start"), DType::f64), m = zeros_like(expected);
      for (int64_t step = 0; step < reference_steps; ++step) {
        lion.step(given({{w, reference_gradient(step, dtype)}}));
        const Tensor g = reference_gradient(step, DType::f64);
        expected = expected - 0.01 * (sign(0.9 * m + 0.1 * g) + 0.1 * expected);
        m = 0.99 * m + 0.01 * g;
      }
      CHECK(relative_error(w, expected) < (dtype == DType::f32 ? 1e-5 : 1e-10));
    }
  });
}

TEST_CASE("Adam's first step moves every tensor by the learning rate") {
  const Tensor a = parameter(zeros({3})), b = parameter(zeros({2, 2}, DType::f64));
  const Tensor c = parameter(zeros({}));
  Adam adam({{"a", a}, {"b", b}, {"c", c}}, {.lr = 0.1});
  adam.step([&] { return sum(a) + sum(b) + c; });
  for (const Tensor& w : {a, b, c}) check_close(w, full_like(w, -0.1), 1e-7);
}

TEST_CASE("Adam decays v from v, counts from 1, and has eps in the denominator") {
  const Tensor w = parameter(zeros({}, DType::f64));
  Adam adam({{"w", w}}, {.lr = 1, .beta1 = 0.5, .beta2 = 0.75, .eps = 1});
  adam.step(given({{w, full_like(w, 2)}}));  // m = 1, v = 1
  check_close(w, full_like(w, -2.0 / 3), 1e-14);
  adam.step(given({{w, full_like(w, 4)}}));
  CHECK(adam.state("w").slot("m").item<double>() == 2.5);
  CHECK(adam.state("w").slot("v").item<double>() == 4.75);
  check_close(w, full_like(w, -2.0 / 3 - (2.5 / 0.75) / (std::sqrt(4.75 / 0.4375) + 1)), 1e-14);
}

TEST_CASE("Momentum's velocity keeps the rates that it was gathered at") {
  const Tensor w = parameter(zeros({}));
  Momentum momentum({{"w", w}}, {.lr = 1, .momentum = 0.5});
  momentum.step(given({{w, ones_like(w)}}));
  momentum.set_lr(0.25);
  momentum.step(given({{w, ones_like(w)}}));
  CHECK(w.item<float>() == -1.75F);
}

TEST_CASE("a zero gradient moves nothing, and a NaN shows") {
  for (const OptimizerFactory& make :
       {factory<Sgd>(), factory<Momentum>(), factory<AdaGrad>(), factory<RmsProp>(),
        factory<AdaDelta>(), factory<Adam>({.eps = 1e-60}), factory<Adam>({.amsgrad = true}),
        factory<Lion>()}) {
    const Tensor w = parameter(ones({2}));
    make({{"w", w}})->step(given({{w, tensor({0.F, NAN})}}));
    check_equal(w, tensor({1.F, NAN}));
  }
}

TEST_CASE("a step gives the same bits however its elements are cut up and shared out") {
  std::vector<int64_t> sizes{0, 1, 8191, 8192, 40'003, 17, 9001, 0};
  sizes.insert(sizes.end(), 60, 1001);
  int64_t total = 0;
  for (const int64_t size : sizes) total += size;
  for (const auto& rule : pytorch_rules()) {
    if (rule.first.ends_with("tuned")) continue;
    INFO(rule.first);
    const Tensor whole = with_threads(1, [&] { return step_in_pieces(rule.second, {total}); });
    for (const int threads : {1, 2, 3}) {
      const Tensor cut = with_threads(threads, [&] { return step_in_pieces(rule.second, sizes); });
      CHECK(sum(cut != whole).item<int>() == 0);
    }
    CHECK(sum(whole == sin(arange(total, DType::f32))).item<int>() < total / 100);
  }
}

TEST_CASE("gradients and parameters may have any strides") {
  const Tensor values = reshape(arange(6, DType::f32), {2, 3});
  const Tensor a = parameter(zeros({3, 2})), b = parameter(zeros({2, 3}));
  const Tensor turned = parameter(zeros({2, 3}));
  turned.rebind(transpose(zeros({3, 2}), 0, 1));
  Momentum momentum({{"a", a}, {"b", b}, {"turned", turned}}, {.lr = 1});
  momentum.step(
      given({{a, transpose(values, 0, 1)}, {b, expand(ones({}), {2, 3})}, {turned, values}}));
  check_equal(a, -transpose(values, 0, 1));
  check_equal(b, full({2, 3}, -1.0));
  check_equal(turned, -values);
}

TEST_CASE("decaying state never turns denormal, and the caller keeps its denormals") {
  const Tensor w = parameter(ones({32'768}));  // enough for two threads
  Adam adam({{"w", w}}, {.beta1 = 0.5, .beta2 = 0.5});
  adam.step(given({{w, ones_like(w)}}));
  const Gradients nothing = given({{w, zeros_like(w)}});
  for (int step = 0; step < 135; ++step) adam.step(nothing);  // 2^-136 is denormal
  for (const NamedTensor& slot : adam.state("w").slots) check_equal(slot.tensor, zeros_like(w));

  const Tensor halves = full({1 << 17}, std::numeric_limits<float>::min()) * 0.5;
  CHECK(sum(halves > 0).item<int>() == halves.numel());
}

TEST_CASE("options out of range are refused by name") {
  const NamedTensors w{{"w", parameter(ones({1}))}};
  CHECK_THROWS_WITH(Sgd(w, {.lr = -0.1}), "Sgd: lr must be finite and at least 0, not -0.1");
  CHECK_THROWS_WITH(Sgd(w, {.lr = NAN}), mentions("lr"));
  CHECK_THROWS_WITH(Sgd(w, {.weight_decay = -1}), mentions("weight_decay"));
  CHECK_THROWS_WITH(Momentum(w, {.momentum = 1}), mentions("momentum must be in [0, 1)"));
  CHECK_THROWS_WITH(AdaGrad(w, {.eps = 0}), mentions("eps"));
  CHECK_THROWS_WITH(RmsProp(w, {.decay = 1.5}), mentions("decay"));
  CHECK_THROWS_WITH(AdaDelta(w, {.decay = NAN}), mentions("decay"));
  CHECK_THROWS_WITH(Adam(w, {.beta1 = 1}), mentions("Adam: beta1"));
  CHECK_THROWS_WITH(AdamW(w, {.beta2 = -0.1}), mentions("AdamW: beta2"));
  CHECK_THROWS_WITH(Lion(w, {.beta2 = 1}), mentions("Lion: beta2"));
  CHECK_THROWS_WITH(Lbfgs(w, {.history = 0}), mentions("history"));
  CHECK_THROWS_WITH(Adam(NamedTensors{}), mentions("parameters is empty"));
  CHECK_THROWS_WITH(Adam({{"x", ones({1})}}), mentions("\"x\" is not a parameter"));
  CHECK_THROWS_WITH(Adam({{"bias", Tensor()}}), mentions("\"bias\" is not a parameter"));

  CHECK_THROWS_WITH(step_decay(0), mentions("period"));
  CHECK_THROWS_WITH(exponential(-1), mentions("exponential: gamma"));
  CHECK_THROWS_WITH(cosine(0), mentions("steps"));
  CHECK_THROWS_WITH(warmup(-1), mentions("steps"));
  CHECK_THROWS_WITH(one_cycle(10, {.pct_start = 2}), mentions("pct_start"));
  CHECK_THROWS_WITH(reduce_on_plateau({.factor = 1}), mentions("factor"));
}

TEST_CASE("schedules hold their last rate, and cope with few steps") {
  CHECK(cosine(10, 0.25).factor(1000) == 0.25);
  CHECK(one_cycle(10).factor(1000) == Approx(1 / 25e4));
  CHECK(warmup(0, exponential(0.5)).factor(1) == 0.5);
  CHECK(warmup(3, one_cycle(100)).factor(1) == Approx(0.5 / 25));
  for (const int steps : {1, 2, 3, 4}) {
    for (int step = 0; step < steps; ++step) {
      const double factor = one_cycle(steps, {.pct_start = 0.5}).factor(step);
      CHECK((factor > 0 && factor <= 1));
    }
  }
}

TEST_CASE("a plateau is noticed in a negative metric, and in NaN") {
  for (const double stuck : {-2.0, double{NAN}}) {
    Sgd sgd({{"w", parameter(ones({1}))}}, {.lr = 1});
    sgd.set_schedule(warmup(0, reduce_on_plateau({.factor = 0.5, .patience = 1})));
    CHECK(sgd.wants_metric());
    for (const double metric : {-1.0, -2.0, stuck}) sgd.report(metric);
    CHECK(sgd.lr() == 1);
    sgd.report(stuck);
    CHECK(sgd.lr() == 0.5);
  }
}

TEST_CASE("a weight average follows PyTorch") {
  const Tensor w = zeros_like(reference_gradient(0, DType::f64));
  WeightAverage average({{"w", w}}, {.decay = 0.99, .warm_up = false});
  for (int64_t step = 0; step < reference_steps; ++step) {
    assign(w, reference_gradient(step, DType::f64));
    average.update();
  }
  CHECK(relative_error(average.averages()[0].tensor, from_pytorch("average")) < 1e-10);
}
