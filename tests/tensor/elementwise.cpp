#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>
#include <limits>
#include <numbers>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;
using kernels::Binary;
using kernels::Comparison;
using kernels::map;
using kernels::Ternary;
using kernels::Unary;

namespace {

using Real = long double;

// Errors allowed, in units of the dtype's epsilon: a share of the result, and a fixed amount.
struct Accuracy {
  double relative = 0, absolute = 0;
};

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T size : {T(0), Limits::denorm_min(), Limits::min() / 3, Limits::min(), T(1e-20),
                       T(0.5), T(1), T(2), T(3), T(7.25), T(88.7), T(103), T(709.7), T(745),
                       T(16777215), T(1e30), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

// An even sweep around 0, and then sizes from the smallest to the largest.
template <class T>
std::vector<T> ordinary_values() {
  std::vector<T> values;
  for (int i = -600; i <= 600; ++i) values.push_back(T(i) * T(0.0371));
  const T factor = sizeof(T) == 4 ? T(1.37) : T(3.7);
  for (T size = std::numeric_limits<T>::denorm_min() * 3; std::isfinite(size); size *= factor)
    values.insert(values.end(), {size, -size});
  return values;
}

template <class T>
bool is_accurate(T actual, Real exact, Accuracy accuracy) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact)) return std::isnan(actual);
  if (std::isinf(static_cast<T>(exact))) return actual == static_cast<T>(exact);
  const Real allowed =
      Limits::epsilon() * (accuracy.relative * std::abs(exact) + accuracy.absolute);
  return std::abs(actual - exact) <= allowed + 2 * Real{Limits::denorm_min()};
}

// Checks `kernel` on each instruction set, with one tensor for each list of arguments.
template <class T>
void check_kernel(const std::vector<T>& a, const std::vector<T>& b,
                  const std::function<Tensor(const Tensor&, const Tensor&)>& kernel,
                  const std::function<Real(Real, Real)>& formula, Accuracy accuracy) {
  std::vector<Real> exact(a.size());
  for (size_t i = 0; i < a.size(); ++i) exact[i] = formula(a[i], b[i]);
  for_each_instruction_set([&] {
    const std::vector<T> actual = kernel(tensor(a), tensor(b)).template to_vector<T>();
    size_t i = 0;
    while (i < a.size() && is_accurate(actual[i], exact[i], accuracy)) ++i;
    INFO((i == a.size() ? ""
                        : fmt::format("{} at {}, {} gives {}, not {}", dtype_of<T>(), a[i], b[i],
                                      actual[i], exact[i])));
    CHECK(i == a.size());
  });
}

void check_unary(Unary function, Real (*formula)(Real), Accuracy accuracy = {}) {
  INFO("unary function " << static_cast<int>(function));
  for (const DType dtype : {DType::f32, DType::f64}) {
    with_floating_type(dtype, [&]<class T>() {
      for (const std::vector<T>& values : {special_values<T>(), ordinary_values<T>()}) {
        check_kernel<T>(
            values, values, [=](const Tensor& x, const Tensor&) { return map(function, x); },
            [=](Real x, Real) { return formula(x); }, accuracy);
      }
    });
  }
}

// On every pair of special values, and on ordinary ones.
template <class Function>
void check_binary(Function function, Real (*formula)(Real, Real), Accuracy accuracy = {}) {
  INFO("binary function " << static_cast<int>(function));
  for (const DType dtype : {DType::f32, DType::f64}) {
    with_floating_type(dtype, [&]<class T>() {
      std::vector<T> a = ordinary_values<T>(), b;
      for (size_t i = 0; i < a.size(); ++i) b.push_back(a[i * 37 % 1200]);
      for (const T first : special_values<T>()) {
        for (const T second : special_values<T>()) {
          a.push_back(first);
          b.push_back(second);
        }
      }
      check_kernel<T>(
          a, b, [=](const Tensor& x, const Tensor& y) { return map(function, x, y); }, formula,
          accuracy);
    });
  }
}

// The derivative that a fused backward kernel applies, for every finite input.
void check_derivative(Binary function, Real (*derivative)(Real), Accuracy accuracy) {
  INFO("binary function " << static_cast<int>(function));
  for (const DType dtype : {DType::f32, DType::f64}) {
    with_floating_type(dtype, [&]<class T>() {
      const std::vector<T> x = ordinary_values<T>();
      check_kernel<T>(
          std::vector<T>(x.size(), 1), x,
          [=](const Tensor& g, const Tensor& at) { return map(function, g, at); },
          [=](Real, Real at) { return derivative(at); }, accuracy);
    });
  }
}

Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }
Real normal_below(Real x) { return std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2; }
Real tanh_argument(Real x) {
  return std::sqrt(2 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x);
}

}  // namespace

TEST_CASE("exact element-wise functions hold for every kind of number") {
  check_unary(Unary::neg, [](Real x) { return -x; });
  check_unary(Unary::abs, [](Real x) { return std::abs(x); });
  check_unary(Unary::sign, [](Real x) -> Real { return (x > 0) - (x < 0); });
  check_unary(Unary::relu, [](Real x) { return x < 0 ? 0 : x; });
  check_unary(Unary::sqrt, [](Real x) { return std::sqrt(x); }, {0.5});
  check_unary(Unary::rsqrt, [](Real x) { return 1 / std::sqrt(x); }, {1});
  check_unary(Unary::reciprocal, [](Real x) { return 1 / x; }, {0.5});
  check_unary(Unary::cube, [](Real x) { return x * x * x; }, {1});
}

TEST_CASE("transcendental functions are accurate for every kind of number") {
  check_unary(Unary::exp, [](Real x) { return std::exp(x); }, {2});
  check_unary(Unary::expm1, [](Real x) { return std::expm1(x); }, {4});
  check_unary(Unary::log, [](Real x) { return std::log(x); }, {2});
  check_unary(Unary::log1p, [](Real x) { return std::log1p(x); }, {3});
  check_unary(Unary::sin, [](Real x) { return std::sin(x); }, {3});
  check_unary(Unary::cos, [](Real x) { return std::cos(x); }, {3});
  check_unary(Unary::erf, [](Real x) { return std::erf(x); }, {4});
  check_unary(Unary::tanh, [](Real x) { return std::tanh(x); }, {4});
}

TEST_CASE("activations and their derivatives are accurate for every kind of number") {
  check_unary(Unary::sigmoid, logistic, {4, 1e-30});
  check_unary(Unary::softplus, [](Real x) { return x > 50 ? x : std::log1p(std::exp(x)); }, {4});
  check_unary(Unary::silu, [](Real x) { return x * logistic(x); }, {4, 1e-28});
  check_unary(Unary::gelu, [](Real x) { return x * normal_below(x); }, {4, 4});
  check_unary(Unary::gelu_tanh, [](Real x) { return x * logistic(2 * tanh_argument(x)); }, {4, 1});

  check_derivative(Binary::softplus_backward, logistic, {4, 1e-30});
  check_derivative(Binary::silu_backward,
                   [](Real x) { return logistic(x) * (1 + x * logistic(-x)); }, {4, 4});
  check_derivative(Binary::gelu_backward,
                   [](Real x) {
                     return normal_below(x) +
                            x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<Real>);
                   },
                   {4, 4});
  check_derivative(Binary::gelu_tanh_backward,
                   [](Real x) {
                     const Real u = 2 * tanh_argument(x);
                     const Real derivative =
                         2 * std::sqrt(2 / std::numbers::pi_v<Real>) * (1 + 3 * 0.044715L * x * x);
                     return logistic(u) * (1 + logistic(-u) * x * derivative);
                   },
                   {4, 4});
}

TEST_CASE("binary functions hold for every pair of kinds of number") {
  check_binary(Binary::add, [](Real a, Real b) { return a + b; }, {0.5});
  check_binary(Binary::sub, [](Real a, Real b) { return a - b; }, {0.5});
  check_binary(Binary::mul, [](Real a, Real b) { return a * b; }, {0.5});
  check_binary(Binary::div, [](Real a, Real b) { return a / b; }, {0.5});
  check_binary(Binary::pow, [](Real a, Real b) { return std::pow(a, b); }, {1});
  check_binary(Binary::minimum, [](Real a, Real b) { return std::isnan(b) ? b : std::min(a, b); });
  check_binary(Binary::maximum, [](Real a, Real b) { return std::isnan(b) ? b : std::max(a, b); });
  check_binary(Comparison::equal, [](Real a, Real b) -> Real { return a == b; });
  check_binary(Comparison::not_equal, [](Real a, Real b) -> Real { return a != b; });
  check_binary(Comparison::less, [](Real a, Real b) -> Real { return a < b; });
  check_binary(Comparison::less_equal, [](Real a, Real b) -> Real { return a <= b; });
  check_binary(Comparison::both, [](Real a, Real b) -> Real { return a != 0 && b != 0; });
  check_binary(Comparison::either, [](Real a, Real b) -> Real { return a != 0 || b != 0; });
}

TEST_CASE("an element's result does not depend on its neighbours") {
  const Tensor alone = randn({64}), among_outliers = kernels::clone(alone);
  kernels::fill(kernels::slice(among_outliers, 0, 1, 64, 2), 1e9);
  for_each_instruction_set([&] {
    for (const Unary function : {Unary::sin, Unary::cos, Unary::exp, Unary::erf}) {
      check_equal(kernels::slice(map(function, among_outliers), 0, 0, 64, 2),
                  kernels::slice(map(function, alone), 0, 0, 64, 2));
    }
  });
}

TEST_CASE("integers wrap around, and bools add as or") {
  check_equal(map(Binary::add, tensor({INT64_MAX}), tensor({1})), tensor({INT64_MIN}));
  check_equal(map(Binary::mul, tensor({200}, DType::u8), tensor({2}, DType::u8)),
              tensor({144}, DType::u8));
  check_equal(map(Binary::pow, tensor({3, -1, 2, 0}), tensor({4, -3, -1, 0})),
              tensor({81, -1, 0, 1}));
  check_equal(map(Binary::add, tensor({true, true, false}), tensor({true, false, false})),
              tensor({true, true, false}));
  check_equal(map(Unary::relu, tensor({-4, 4})), tensor({0, 4}));
  CHECK_THROWS_WITH(map(Unary::neg, tensor({true})), mentions("logical_not"));
}

TEST_CASE("operands of any layout broadcast like their copies, across blocks and threads") {
  manual_seed(3);
  const Shape shape{37, 41, 53};
  const std::vector<Tensor> operands{randn(shape),
                                     kernels::permute(randn({53, 37, 41}), {1, 2, 0}),
                                     kernels::slice(randn({37, 41, 160}), 2, 1, 160, 3),
                                     randn({53}),
                                     randn({41, 1}),
                                     randn({37, 1, 53}),
                                     randn({41, 53}),
                                     randn({})};
  for (const Tensor& a : operands) {
    for (const Tensor& b : operands) {
      CAPTURE(a.shape(), a.strides(), b.shape(), b.strides());
      const auto copy = [&](const Tensor& x) { return kernels::clone(kernels::expand(x, shape)); };
      const Tensor clamped = map(Ternary::clamp, a, b, operands[3]);
      CHECK((copy(clamped).to_vector<float>() ==
             map(Ternary::clamp, copy(a), copy(b), copy(operands[3])).to_vector<float>()));
    }
  }
}

TEST_CASE("rows of any length meet a repeated element or row, on each instruction set") {
  const int64_t columns = GENERATE(1, 3, 16, 65, 131, 700), rows = 5;
  const Tensor x = kernels::reshape(arange(rows * columns, DType::f32), {rows, columns});
  const Tensor row = arange(columns, DType::f32);
  const Tensor starts = kernels::unsqueeze(arange(0, rows * columns, columns, DType::f32), 1);
  const auto each_row = [&](const Tensor& y) { return kernels::expand(y, {rows, columns}); };
  for_each_instruction_set([&] {
    check_equal(map(Binary::add, starts, row), x);
    check_equal(map(Binary::sub, x, starts), each_row(row));
    check_equal(map(Binary::sub, kernels::cast(x, DType::i64), kernels::cast(row, DType::i64)),
                each_row(kernels::cast(starts, DType::i64)));
    const Tensor is_first = map(Comparison::equal, x, starts);
    check_equal(kernels::where(is_first, row, x),
                kernels::where(map(Comparison::equal, row, zeros({})), zeros({}), x));
  });
}

TEST_CASE("rounding and remainders are exact for every kind of number") {
  check_unary(Unary::round, [](Real x) { return std::nearbyint(x); });
  check_unary(Unary::floor, [](Real x) { return std::floor(x); });
  check_unary(Unary::ceil, [](Real x) { return std::ceil(x); });
  const auto floored = [](Real a, Real b) {
    const Real rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
  check_binary(Binary::remainder, floored, {0.5});
  for_each_instruction_set([] {
    check_equal(map(Unary::round, tensor({0.49999997, 1.5, 2.5, -3.5, 8388607.5})),
                tensor({0.0, 2.0, 2.0, -4.0, 8388608.0}));
    std::vector<double> powers;
    for (int n = -1074; n < 1024; ++n) powers.push_back(std::ldexp(1.0, n));
    check_equal(map(Unary::log2, tensor(powers)), arange(-1074, 1024, DType::f64));
    check_equal(map(Unary::log2, tensor(std::span(powers).subspan(1074 - 149, 277), DType::f32)),
                arange(-149, 128, DType::f32));
  });
}

TEST_CASE("trigonometric and hyperbolic functions hold for every kind of number") {
  check_unary(Unary::tan, [](Real x) { return std::tan(x); }, {3});
  check_unary(Unary::asin, [](Real x) { return std::asin(x); }, {3});
  check_unary(Unary::acos, [](Real x) { return std::acos(x); }, {3});
  check_unary(Unary::atan, [](Real x) { return std::atan(x); }, {3});
  check_unary(Unary::sinh, [](Real x) { return std::sinh(x); }, {4});
  check_unary(Unary::cosh, [](Real x) { return std::cosh(x); }, {4});
  check_unary(Unary::atanh, [](Real x) { return std::atanh(x); }, {4});
  check_binary(Binary::atan2, [](Real y, Real x) { return std::atan2(y, x); }, {3});
}

TEST_CASE("log2, logaddexp and lgamma hold for every kind of number") {
  check_unary(Unary::log2, [](Real x) { return std::log2(x); }, {3});
  const auto log_of_sum = [](Real a, Real b) {
    if (a == b) return a + std::numbers::ln2_v<Real>;
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  };
  check_binary(Binary::logaddexp, log_of_sum, {2, 2});
  // The zeros at negative x come from a difference, so there the error is not relative.
  check_unary(Unary::lgamma, [](Real x) { return std::lgamma(x); }, {4, 4});
  std::vector<double> near_zeros;
  for (double step = 0.4; step > 1e-15; step /= 3)
    near_zeros.insert(near_zeros.end(), {1 - step, 1 + step, 2 - step, 2 + step});
  check_kernel<double>(
      near_zeros, near_zeros, [](const Tensor& x, const Tensor&) { return map(Unary::lgamma, x); },
      [](Real x, Real) { return std::lgamma(x); }, {8});
}
