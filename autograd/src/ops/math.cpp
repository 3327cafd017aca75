#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <numbers>

#include "ops/pointwise.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::Unary;
using enum Pointwise::Keeps;

Tensor abs_backward(const Tensor& g, const Tensor& x) {
  static constexpr Pointwise op{"abs_backward", Binary::abs_backward, b, {[](const At& at) {
                                  return abs_backward(at.g, at.b);
                                }}};
  return op(g, x);
}

// At a base of 0 the formulas would multiply 0 by infinity, where the gradient is 0.
Tensor by_base(const At& at) {
  return times(at.g, at.b * pow(where(logical_and(at.a == 0, at.b == 0), 1, at.a), at.b - 1));
}
Tensor by_exponent(const At& at) {
  return times(at.g, at.y * log(where(logical_and(at.a == 0, at.b >= 0), 1, at.a)));
}
constexpr Pointwise power{"pow", Binary::pow, a | b | y, {by_base, by_exponent}};

Tensor pow_of_number(const Tensor& x, double exponent) {
  static constexpr Pointwise cube{
      "pow", Unary::cube, a, {[](const At& at) { return times(at.g, 3 * square(at.a)); }}};
  static constexpr Pointwise general{"pow", Binary::pow, a | b, {[](const At& at) {
                                       return times(at.g, times(at.b, pow(at.a, at.b - 1)));
                                     }}};
  if (exponent == 1) return conversion(x.dtype())(x);
  if (exponent == 2) return square(x);
  if (exponent == 3) return cube(x);
  if (exponent == 4) return square(square(x));
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return reciprocal(x);
  if (exponent == -2) return square(reciprocal(x));
  return general(x, full({}, exponent, x.dtype()));
}

// Its derivative is 0, so off a tape its result is a constant, whatever `x` was computed from.
template <Unary function, const char* name>
Tensor step_function(const Tensor& x) {
  static constexpr Pointwise tracked{
      name, function, nothing, {[](const At& at) { return zeros_like(at.g); }}};
  static constexpr Pointwise constant{name, function};
  const bool is_on_tape = x.is_placeholder() ? is_recording() : is_tracked(x);
  return is_on_tape ? tracked(x) : constant(x);
}

template <Unary function, const char* name>
Tensor to_whole(const Tensor& x) {
  return is_floating(x.dtype()) ? step_function<function, name>(x) : conversion(x.dtype())(x);
}

constexpr char sign_name[] = "sign", round_name[] = "round", floor_name[] = "floor",
               ceil_name[] = "ceil";

// The quotient comes from the remainder, because a / b may round up to a whole number.
Tensor by_divisor(const At& at) {
  const auto formula = fuse([](auto g, auto dividend, auto divisor, auto rest) {
    return times(g, round((rest - dividend) / divisor));
  });
  return formula(at.g, at.a, at.b, at.y);
}

// As in `logsumexp`, a term of -infinity gets no gradient, even if the other is -infinity too.
Tensor share_of_sum(const Tensor& gradient, const Tensor& term, const Tensor& other_term) {
  const auto formula = fuse([](auto g, auto own, auto other) {
    return times(g, sigmoid(where(own == -HUGE_VAL, own, own - other)));
  });
  return formula(gradient, term, other_term);
}

Tensor polygamma(const Tensor& x, const Tensor& order) {
  static constexpr Pointwise op{"polygamma", Binary::polygamma, a | b, {[](const At& at) {
                                  return times(at.g, polygamma(at.a, at.b + 1));
                                }}};
  return op(x, order);
}

}  // namespace

Tensor abs(const Tensor& x) {
  static constexpr Pointwise op{
      "abs", Unary::abs, a, {[](const At& at) { return abs_backward(at.g, at.a); }}};
  return op(x);
}

Tensor sign(const Tensor& x) { return step_function<Unary::sign, sign_name>(x); }
Tensor floor(const Tensor& x) { return to_whole<Unary::floor, floor_name>(x); }
Tensor ceil(const Tensor& x) { return to_whole<Unary::ceil, ceil_name>(x); }

Tensor round(const Tensor& x, Integer decimals) {
  if (decimals == 0) return to_whole<Unary::round, round_name>(x);
  require_floating("round", x);
  // A power of ten is exact, and its reciprocal is not.
  const double unit = std::pow(10.0, std::abs(static_cast<double>(int64_t{decimals})));
  return fuse(
      [&](auto in) { return decimals > 0 ? round(in * unit) / unit : round(in / unit) * unit; })(x);
}

Tensor remainder(const Operand& left, const Operand& right) {
  static constexpr Pointwise op{"remainder", Binary::remainder, a | b | y, {pass_on, by_divisor}};
  const auto [dividend, divisor] = promote(left, right);
  return op(dividend, divisor);
}

Tensor lerp(const Tensor& start, const Tensor& end, const Operand& weight) {
  static constexpr Pointwise op{"lerp",
                                kernels::Ternary::lerp,
                                a | b | c,
                                {[](const At& at) { return times(at.g, 1 - at.c); },
                                 [](const At& at) { return times(at.g, at.c); },
                                 [](const At& at) { return times(at.g, at.b - at.a); }}};
  const auto [from, until] = promote(start, end, DType::f32);
  const DType dtype = result_type(from, weight);
  return op(to(from, dtype), to(until, dtype), weight.as(dtype));
}

Tensor square(const Tensor& x) {
  static constexpr Pointwise op{
      "square", Binary::mul, a, {[](const At& at) { return times(at.g, at.a + at.a); }}};
  return op(x, x);
}

Tensor pow(const Operand& base, const Operand& exponent) {
  const DType dtype = result_type(base, exponent);
  if (exponent.is_number()) {
    const auto number = exponent.number().as<double>();
    if (is_floating(dtype)) return pow_of_number(base.as(dtype), number);
    if (number < 0) {
      fail("pow", "{} cannot be raised to the negative power {}; convert it with to(x, DType::f32)",
           dtype, number);
    }
  }
  return power(base.as(dtype), exponent.as(dtype));
}

Tensor exp(const Tensor& x) {
  static constexpr Pointwise op{
      "exp", Unary::exp, y, {[](const At& at) { return times(at.g, at.y); }}};
  return op(to_floating(x));
}

Tensor expm1(const Tensor& x) {
  static constexpr Pointwise op{
      "expm1", Unary::expm1, y, {[](const At& at) { return times(at.g, at.y + 1); }}};
  return op(to_floating(x));
}

Tensor log(const Tensor& x) {
  static constexpr Pointwise op{
      "log", Unary::log, a, {[](const At& at) { return over(at.g, at.a); }}};
  return op(to_floating(x));
}

Tensor log1p(const Tensor& x) {
  static constexpr Pointwise op{
      "log1p", Unary::log1p, a, {[](const At& at) { return over(at.g, at.a + 1); }}};
  return op(to_floating(x));
}

Tensor log2(const Tensor& x) {
  static constexpr Pointwise op{
      "log2", Unary::log2, a, {[](const At& at) { return over(at.g, at.a * std::numbers::ln2); }}};
  return op(to_floating(x));
}

Tensor logaddexp(const Tensor& left, const Tensor& right) {
  static constexpr Pointwise op{"logaddexp",
                                Binary::logaddexp,
                                a | b,
                                {[](const At& at) { return share_of_sum(at.g, at.a, at.b); },
                                 [](const At& at) { return share_of_sum(at.g, at.b, at.a); }}};
  const auto [first, second] = promote(left, right, DType::f32);
  return op(first, second);
}

Tensor sqrt(const Tensor& x) {
  static constexpr Pointwise op{
      "sqrt", Unary::sqrt, y, {[](const At& at) { return over(at.g, at.y + at.y); }}};
  return op(to_floating(x));
}

Tensor rsqrt(const Tensor& x) {
  static constexpr Pointwise op{
      "rsqrt", Unary::rsqrt, y, {[](const At& at) { return times(at.g, -0.5 * pow(at.y, 3)); }}};
  return op(to_floating(x));
}

Tensor reciprocal(const Tensor& x) {
  static constexpr Pointwise op{"reciprocal", Unary::reciprocal, y, {[](const At& at) {
                                  return times(at.g, -square(at.y));
                                }}};
  return op(to_floating(x));
}

Tensor erf(const Tensor& x) {
  static constexpr Pointwise op{"erf", Unary::erf, a, {[](const At& at) {
                                  return times(at.g,
                                               2 * std::numbers::inv_sqrtpi * exp(-square(at.a)));
                                }}};
  return op(to_floating(x));
}

Tensor lgamma(const Tensor& x) {
  static constexpr Pointwise op{
      "lgamma", Unary::lgamma, a, {[](const At& at) { return times(at.g, digamma(at.a)); }}};
  return op(to_floating(x));
}

Tensor digamma(const Tensor& x) {
  static constexpr Pointwise op{"digamma", Unary::digamma, a, {[](const At& at) {
                                  return times(at.g, polygamma(at.a, ones({}, at.a.dtype())));
                                }}};
  return op(to_floating(x));
}

}  // namespace tapegrad
