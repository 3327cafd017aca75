#include <cmath>

#include "common.hpp"

using namespace tapegrad;
using namespace tapegrad::optim;
using namespace tapegrad::testing;

namespace {

/// The error of a·exp(-b·t) against exp(-t/2), in units of `height`. The point is (a, b) · `units`.
TensorFunction decay_error(double height, const Tensor& units) {
  return [=](const Tensor& point) {
    const Tensor t = linspace(0, 5, 20, units.dtype()), p = point / units;
    return mean(square(height * p[0] * exp(-p[1] * t) - height * exp(-0.5 * t)));
  };
}

}  // namespace

TEST_CASE("minimize finds the same minimum in any units") {
  const DType dtype = GENERATE(DType::f32, DType::f64);
  const double height = GENERATE(1e-9, 0.01, 1e9);
  const auto [a, b] =
      GENERATE(std::pair(1., 1.), std::pair(1e-8, 1e-8), std::pair(1e8, 1e8), std::pair(1e5, 1e-5));
  CAPTURE(dtype, height, a, b);
  const Tensor units = tensor({a, b}, dtype);
  const Minimum found = minimize(decay_error(height, units), 2 * units);
  CHECK(found.stop == Stop::converged);
  check_close(found.point / units, tensor({1., 0.5}), 1e-4);
}

TEST_CASE("minimize is not misled by a large constant, a steep start or a tiny one") {
  const auto raised = [](const Tensor& x) { return sum(square(x - 3)) + 1e7; };
  check_close(minimize(raised, tensor({1.F, 2.F})).point, full({2}, 3.), 1e-4);
  const auto wall = [](const Tensor& x) { return sum(exp(x) - x); };
  check_close(minimize(wall, tensor({40.F})).point, zeros({1}), 1e-4);
  const auto shifted = [](const Tensor& x) { return sum(square(x - 1)); };
  check_close(minimize(shifted, tensor({1e-20F})).point, ones({1}), 1e-4);
}

TEST_CASE("minimize does not call a slow or endless descent converged") {
  const TensorFunction small = decay_error(0.01, ones({2}));
  const Tensor start = tensor({2.F, 2.F});
  CHECK(minimize<Sgd>(small, start, {}, {.max_steps = 50}).stop == Stop::step_limit);
  CHECK(minimize([](const Tensor& x) { return sum(x); }, start).stop == Stop::diverged);

  for (const Minimum& found : {minimize<Adam>(small, start, {.lr = 0.05}),
                               minimize<Momentum>(small, start, {.lr = 2e3})}) {
    CHECK(found.stop == Stop::converged);
    check_close(found.point, tensor({1., 0.5}), 1e-3);
  }
}
