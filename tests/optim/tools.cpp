#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "common.hpp"

using namespace tapegrad;
using namespace tapegrad::optim;
using namespace tapegrad::testing;

namespace {

// Its minimum is 0, where every element is 1.
Tensor rosenbrock(const Tensor& point) {
  const int64_t size = point.numel();
  const Tensor identity = eye(size, point.dtype());
  const Tensor x = matmul(kernels::slice(identity, 0, 0, size - 1), point);
  const Tensor next = matmul(kernels::slice(identity, 0, 1, size), point);
  return sum(100 * square(next - square(x)) + square(1 - x));
}

Tensor bowl(const Tensor& x) { return sum(square(x)); }

}  // namespace

TEST_CASE("gradients that share a buffer are each clipped once") {
  const Tensor a = parameter(zeros({2})), b = parameter(zeros({2}));
  Tape tape;
  Gradients gradients = tape.gradients(sum(3 * (a + b)));
  CHECK(clip_grad_norm(gradients, 1) == Approx(6));
  check_close(gradients[a], full({2}, 0.5), 1e-7);
  check_close(gradients[b], full({2}, 0.5), 1e-7);
  CHECK(clip_grad_norm(gradients, 2) == Approx(1));
  CHECK(grad_norm(gradients) == Approx(1));
}

TEST_CASE("clipping can cover some parameters alone") {
  const Tensor a = parameter(zeros({2})), b = parameter(zeros({2})), idle = parameter(zeros({1}));
  const Tensor shared = tensor({3., -4.});
  Gradients gradients = given({{a, shared}, {b, shared}});
  const NamedTensors some{{"a", a}, {"tied", a}, {"idle", idle}};
  CHECK(grad_norm(gradients, some) == 5);
  CHECK(clip_grad_norm(gradients, some, 2.5) == 5);
  check_equal(gradients[a], tensor({1.5, -2.}));
  clip_grad_value(gradients, some, 1.75);
  check_equal(gradients[a], tensor({1.5, -1.75}));
  check_equal(gradients[b], tensor({3., -4.}));
}

TEST_CASE("clipping copes with huge, empty and broken gradients") {
  const Tensor w = parameter(zeros({2})), nothing = parameter(zeros({0}));
  Gradients huge = given({{w, tensor({3e30, -4e30})}, {nothing, zeros({0})}});
  CHECK(clip_grad_norm(huge, 5) == Approx(5e30));
  check_close(huge[w], tensor({3., -4.}), 1e-6);

  Gradients broken = given({{w, tensor({NAN, -INFINITY})}});
  CHECK_THROWS_WITH(clip_grad_norm(broken, 1), mentions("nan"));
  clip_grad_value(broken, 2);
  check_equal(broken[w], tensor({NAN, -2.F}));
  CHECK(std::isinf(grad_norm(given({{w, tensor({1.F, INFINITY})}}))));
  CHECK_THROWS_WITH(clip_grad_norm(huge, -1), mentions("max_norm"));
  CHECK_THROWS_WITH(clip_grad_value(huge, NAN), mentions("limit"));
}

TEST_CASE("batches of 5 and 3 accumulate to the gradient of all 8") {
  const Tensor w = parameter(tensor(0.5, DType::f64)), x = arange(8, DType::f64);
  const auto gradients_of = [&](int64_t begin, int64_t end) {
    Tape tape;
    return tape.gradients(mean(sin(w * kernels::slice(x, 0, begin, end))));
  };
  Accumulator accumulator;
  const Tape open_meanwhile;
  accumulator.add(gradients_of(0, 5), 5);
  accumulator.add(gradients_of(5, 8), 3);
  CHECK(accumulator.count() == 2);
  const Tensor accumulated = accumulator.take()[w];
  CHECK(!open_meanwhile.tracks(accumulated));
  check_close(accumulated, mean(x * cos(0.5 * x)), 1e-14);
  CHECK_THROWS_WITH(accumulator.take(), mentions("nothing to take"));
  CHECK_THROWS_WITH(accumulator.add({}, 0), mentions("weight"));
}

TEST_CASE("class weights and ignored labels accumulate as in one batch") {
  const Tensor w = parameter(randn({3, 2}, DType::f64)), x = randn({6, 3}, DType::f64);
  const Tensor labels = tensor({0, 0, 1, -100, 1, 0}), weight = tensor({1., 9.});
  const bool has_more_terms = GENERATE(false, true);
  const auto loss_of = [&](int64_t begin, int64_t end) {
    const Tensor y = matmul(slice(x, 0, begin, end), w), t = slice(labels, 0, begin, end);
    const Tensor loss = cross_entropy(y, t, {.weight = weight});
    return has_more_terms ? 2 * loss + cross_entropy(-y, t) + mean(y * y) : loss;
  };
  Accumulator accumulator;
  for (const auto& part : {std::pair(0, 3), std::pair(3, 4), std::pair(4, 6)}) {
    accumulator.add_batch(part.second - part.first,
                          [&] { return loss_of(part.first, part.second); });
  }
  Tape tape;
  const Gradients whole = tape.gradients(loss_of(0, 6));
  check_close(accumulator.take()[w], whole[w], 1e-12);
}

TEST_CASE("a weight average starts as a plain mean, lends its values, and resumes") {
  const Tensor w = parameter(zeros({1})), mask = full({1}, -INFINITY);
  const NamedTensors state{{"w", w}, {"tied", w}, {"count", full({}, 3)}, {"mask", mask}};
  WeightAverage average(state, {.decay = 0.75}), resumed(state, {.decay = 0.75});
  CHECK_THROWS_WITH(average.copy_to_weights(), mentions("no average yet"));
  for (const double value : {1, 2, 3, 6}) {
    assign(w, value);
    average.update();
  }
  {
    const WeightAverage::Scope scope(average);
    check_close(w, tensor({3.}), 1e-6);
    check_equal(mask, full({1}, -INFINITY));
  }
  check_equal(w, tensor({6.}));

  CHECK_THROWS_WITH(resumed.import_state(WeightAverage({{"w", ones({2})}}).export_state()),
                    mentions("is f32 [2], not f32 [1]"));
  resumed.import_state(average.export_state());
  resumed.update();
  resumed.copy_to_weights();
  check_close(w, tensor({3.75}), 1e-6);
  CHECK_THROWS_WITH(WeightAverage(state, {.decay = 1}), mentions("decay"));
}

TEST_CASE("L-BFGS reaches PyTorch's minimum") {
  const Tensor inputs = to(from_pytorch("regression inputs"), DType::f64);
  const Tensor labels = from_pytorch("regression labels");
  const Tensor weight = parameter(zeros({3, 5}, DType::f64));
  const Tensor bias = parameter(zeros({3}, DType::f64));
  Lbfgs lbfgs({{"weight", weight}, {"bias", bias}}, {.iterations = 300, .weight_decay = 0.01});
  const double first_loss =
      lbfgs.step([&] { return cross_entropy(linear(inputs, weight, bias), labels); });
  CHECK(first_loss == Approx(std::log(3)));
  check_close(weight, from_pytorch("regression weight"), 1e-6);
  check_close(bias, from_pytorch("regression bias"), 1e-6);
  CHECK(lbfgs.state("bias").slots.size() <= 20);
}

TEST_CASE("L-BFGS descends Rosenbrock's valley in few evaluations") {
  for (const DType dtype : {DType::f32, DType::f64}) {
    int evaluations = 0;
    const auto counted = [&](const Tensor& x) {
      ++evaluations;
      return rosenbrock(x);
    };
    double previous = INFINITY;
    const auto check_descent = [&](const Tensor&, double value) {
      CHECK(value <= previous);
      previous = value;
    };
    const Minimum found = minimize(counted, tensor({-1.2, 1.}, dtype),
                                   {.tolerance = 1e-10, .on_point = check_descent});
    CHECK(found.stop == Stop::converged);
    check_close(found.point, ones({2}), 1e-4);
    CHECK(evaluations < 80);
  }
  const Minimum wide = minimize(rosenbrock, zeros({12}, DType::f64), {.tolerance = 1e-14});
  check_close(wide.point, ones({12}), 1e-6);
}

TEST_CASE("L-BFGS backs away from NaN, reaches far, and rests at a minimum") {
  const auto barrier = [](const Tensor& x) { return sum(100 * x - log(x)); };
  check_close(minimize(barrier, tensor({0.5}, DType::f64), {.tolerance = 1e-13}).point,
              tensor({0.01}, DType::f64), 1e-7);
  check_close(minimize(bowl, tensor({1e6}, DType::f64)).point, zeros({1}), 1e-6);
  const Minimum already = minimize(bowl, zeros({2}));
  CHECK(already.stop == Stop::converged);
  check_equal(already.point, zeros({2}));
}

TEST_CASE("a failed L-BFGS step leaves the weights as they were") {
  const Tensor w = parameter(tensor({-1.2, 1.}));
  Lbfgs lbfgs({{"w", w}}, {.iterations = 10});
  int calls = 0;
  const auto breaks_down = [&] {
    if (++calls == 6) fail("loss", "out of data");
    return rosenbrock(w);
  };
  CHECK_THROWS_WITH(lbfgs.step(breaks_down), mentions("out of data"));
  CHECK_THROWS_WITH(lbfgs.step([&] { return sum(log(w)); }), mentions("not finite"));
  CHECK_THROWS_WITH(lbfgs.step(given({{w, ones({2})}})), mentions("step([&] { return loss; })"));
  check_equal(w, tensor({-1.2, 1.}));
  CHECK(lbfgs.steps() == 0);
}

TEST_CASE("minimize says why it stopped, and hands over each point") {
  // At this rate each step halves x, so step n changes f by 3 / 4^n.
  const Tensor start = ones({1});
  std::vector<Tensor> path;
  const auto keep = [&](const Tensor& point, double) { path.push_back(point); };
  const Minimum settled =
      minimize<Sgd>(bowl, start, {.lr = 0.25}, {.tolerance = 1e-4, .on_point = keep});
  CHECK(settled.stop == Stop::converged);
  CHECK(settled.steps == 8);
  CHECK(settled.value == 0x1p-16);
  REQUIRE(path.size() == 9);
  for (int n = 0; n < 9; ++n) CHECK(path[n].item<double>() == std::ldexp(1, -n));
  check_equal(start, ones({1}));

  const Minimum cut = minimize(bowl, start, factory<Sgd>({.lr = 0.25}),
                               {.max_steps = 2, .schedule = exponential(0.5)});
  CHECK(to_string(cut.stop) == "reached the step limit");
  check_equal(cut.point, tensor({0.375}));

  const Minimum lost = minimize<Sgd>(bowl, start, {.lr = 100});
  CHECK(lost.stop == Stop::diverged);
  CHECK(std::isfinite(lost.value));
  CHECK(bowl(lost.point).item<double>() == lost.value);

  CHECK_THROWS_WITH(minimize(bowl, start, {.tolerance = -1}), mentions("tolerance"));
  CHECK_THROWS_WITH(minimize(bowl, full({1}, NAN)), mentions("at the start"));
  CHECK_THROWS_WITH(minimize(bowl, tensor({1, 2})), mentions("minimize: needs f32 or f64"));
}

TEST_CASE("minimize holds captured parameters still") {
  const Tensor w = parameter(tensor({1., 2.})), target = 2 * w;
  const auto distance = [&](const Tensor& x) { return bowl(x * w - target); };
  check_close(minimize(distance, zeros({2}), {.tolerance = 1e-9}).point, full({2}, 2.), 1e-4);
  check_equal(w, tensor({1., 2.}));
}
