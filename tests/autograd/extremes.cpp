// Norms and variances of values that are huge, tiny, or far from zero beside their spread.
#include <tapegrad/autograd.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

struct Scale {
  DType dtype;
  double factor;
};
constexpr Scale extreme_scales[] = {{DType::f32, 1e19},  {DType::f32, 1e20},  {DType::f32, 1e30},
                                    {DType::f32, 1e-25}, {DType::f32, 1e-36}, {DType::f64, 1e200},
                                    {DType::f64, 1e-200}};

Tensor wide(const Tensor& x) { return to(x, DType::f64); }
Tensor weights_like(const Tensor& x) {
  return reshape(cos(arange(x.numel(), x.dtype())), x.shape());
}

// The gradient of a weighted sum of f(x), as the fused kernels give it.
Tensor gradient_of(const TensorFunction& f, const Tensor& x) {
  Tape tape;
  tape.watch(x);
  const Tensor y = f(x);
  return tape.gradients(y, weights_like(y))[x];
}

// The same where it is differentiated again, so that it comes from plain ops.
Tensor differentiable_gradient_of(const TensorFunction& f, const Tensor& x) {
  Tape outer;
  outer.watch(x);
  const Tensor gradient = gradient_of(f, x);
  outer.gradients(sum(gradient));
  return detach(gradient);
}

// Each normalises the rows of a matrix.
using RowNorm = Tensor (*)(const Tensor& x, double eps);
const std::pair<std::string, RowNorm> centring_norms[] = {
    {"layer_norm",
     [](const Tensor& x, double eps) { return layer_norm(x, {x.size(1)}, {}, {}, eps); }},
    {"group_norm", [](const Tensor& x, double eps) { return group_norm(x, 1, {}, {}, eps); }},
    {"planar group_norm",
     [](const Tensor& x, double eps) {
       return squeeze(group_norm(unsqueeze(x, 1), 1, {}, {}, eps), 1);
     }},
    {"batch_norm", [](const Tensor& x, double eps) {
       return transpose(
           batch_norm(transpose(x, 0, 1), {}, {}, {}, {}, {.training = true, .eps = eps}), 0, 1);
     }}};

Tensor root_mean_square_norm(const Tensor& x, double eps) {
  return x * rsqrt(mean(square(x), 1, true) + eps);
}
Tensor standardize(const Tensor& x, double eps) {
  return root_mean_square_norm(x - mean(x, 1, true), eps);
}

// Checks `norm` at x against its `formula`, in f64, at the harmless (x - offset) / factor.
void check_norm(RowNorm norm, RowNorm formula, const Tensor& x, double eps, double offset,
                double factor) {
  const auto actual = [=](const Tensor& t) { return norm(t, eps); };
  const auto expected = [=](const Tensor& t) { return formula(t, eps / factor / factor); };
  const Tensor tame = (wide(x) - offset) / factor, gradient = gradient_of(expected, tame);
  const double tolerance = x.dtype() == DType::f32 ? 2e-6 : 1e-13;
  for_each_instruction_set([&] {
    check_close(actual(x), expected(tame), tolerance);
    check_close(wide(gradient_of(actual, x)) * factor, gradient, tolerance);
  });
  check_close(wide(differentiable_gradient_of(actual, x)) * factor, gradient, tolerance);
}

}  // namespace

TEST_CASE("equal values have no spread, however large they are") {
  const double value = GENERATE(0.1, 10000.1, 1e30, -3e38);
  const Tensor x = full({2, GENERATE(3, 768, 50001)}, value);
  CAPTURE(value, x.shape());
  check_equal(var(x, 1), zeros({2}));
  check_equal(stddev(x), zeros({}));
  check_equal(gradient_of([](const Tensor& t) { return stddev(t, 1); }, x), zeros_like(x));
  for (const auto& named : centring_norms) {
    INFO(named.first);
    check_equal(named.second(x, 1e-5), zeros_like(x));
    check_norm(named.second, standardize, x, 1e-5, x[0][0].item<double>(), std::sqrt(1e-5));
  }
}

TEST_CASE("a small spread far from zero is right to rounding") {
  manual_seed(0);
  const Tensor x = 1e4 + 0.01 * randn({3, 77}), near = (wide(x) - 1e4) * 100;
  const auto variance = [](const Tensor& t) { return var(t, 1); };
  const auto deviation = [](const Tensor& t) { return stddev(t, 1); };
  check_close(variance(x) * 1e4, sum(square(near - mean(near, 1, true)), 1) / 76, 1e-6);
  check_close(deviation(x) * 100, sqrt(variance(near)), 1e-6);
  check_close(gradient_of(variance, x) * 100, gradient_of(variance, near), 1e-6);
  check_close(gradient_of(deviation, x), gradient_of(deviation, near), 1e-6);
  for (const auto& named : centring_norms) {
    INFO(named.first);
    check_norm(named.second, standardize, x, 1e-5, 1e4, 0.01);
  }
}

TEST_CASE("normalisation is right at any scale") {
  manual_seed(0);
  const RowNorm rms = [](const Tensor& x, double eps) { return rms_norm(x, {x.size(1)}, {}, eps); };
  for (const auto& [dtype, factor] : extreme_scales) {
    CAPTURE(dtype, factor);
    const Tensor x = randn({3, 37}, dtype) * factor;
    const double eps = factor > 1 ? 1e-5 : 0;
    check_norm(rms, root_mean_square_norm, x, eps, 0, factor);
    for (const auto& named : centring_norms) {
      INFO(named.first);
      if (dtype == DType::f32 || named.first == "layer_norm") {
        check_norm(named.second, standardize, x, eps, 0, factor);
      } else if (factor > 1) {  // these keep the variance itself, which f64 cannot hold
        check_equal(named.second(x, eps), full_like(x, NAN));
      }
    }
  }
  const Tensor rows = tensor({{1e30, -1e30}, {-3e38, 3e38}, {1.0, 3.0}, {1.0, NAN}});
  for (const auto& named : centring_norms)
    check_close(named.second(rows, 0), tensor({{1, -1}, {-1, 1}, {-1, 1}, {NAN, NAN}}), 1e-6);
}

TEST_CASE("norms and standard deviations are right at any scale") {
  const auto euclidean = [](const Tensor& t) { return norm(t); };
  const auto deviation = [](const Tensor& t) { return stddev(t); };
  const auto cubic = [](const Tensor& t) { return norm(t, 3); };
  const double cubic_norm = std::cbrt(27 + 64);
  for (const auto& [dtype, factor] : extreme_scales) {
    CAPTURE(dtype, factor);
    const Tensor x = tensor({3, 4}, dtype) * factor;
    check_close(wide(euclidean(x)) / factor, tensor(5), 1e-6);
    check_close(gradient_of(euclidean, x), tensor({0.6, 0.8}), 1e-6);
    check_close(wide(cubic(x)) / factor, tensor(cubic_norm), 1e-6);
    check_close(gradient_of(cubic, x), square(tensor({3, 4}) / cubic_norm), 1e-6);
    check_close(wide(norm(x, -2)) / factor, tensor(2.4), 1e-6);
    check_close(wide(deviation(x)) / factor, tensor(std::sqrt(0.5)), 1e-6);
    check_close(gradient_of(deviation, x), tensor({-1, 1}) * std::sqrt(0.5), 1e-6);
    const auto first_partial = [&](const Tensor& t) { return grad(euclidean)(t)[0]; };
    check_close(wide(grad(first_partial)(x)) * factor, tensor({16, -12}) / 125, 1e-6);
  }
  const Tensor mixed = tensor({{3e20, 3e-25, 3.0, 0.0, 1.0}, {4e20, 4e-25, 4.0, 0.0, HUGE_VAL}});
  check_close(norm(mixed, 2, 0) / tensor({1e20, 1e-25, 1.0, 1.0, 1.0}),
              tensor({5, 5, 5, 0, HUGE_VAL}), 1e-6);
  check_close(norm(tensor({1e4, 1e4}), 50), tensor(1e4 * std::pow(2, 0.02)), 1e-6);
  // The squares add up to more than f32 holds, but their mean does not.
  check_close(var(flatten(expand(tensor({-1e19, 1e19}), {50, 2})), 0, 0), tensor(1e38), 1e-6);
}

TEST_CASE("an infinite input to batch norm in evaluation mode spoils no gradient of an input") {
  const auto evaluate = [](const Tensor& x) {
    return batch_norm(x, zeros({1}), full({1}, 4.0), full({1}, 3.0), {},
                      {.training = false, .eps = 0});
  };
  const Tensor x = reshape(tensor({1.0, HUGE_VAL, 2.0}), GENERATE(Shape{3, 1}, Shape{1, 1, 3}));
  check_equal(evaluate(x), x * 1.5);
  check_close(gradient_of(evaluate, x), weights_like(x) * 1.5, 1e-7);
  check_close(differentiable_gradient_of(evaluate, x), weights_like(x) * 1.5, 1e-7);
}
