#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <numbers>

#include "ops/pointwise.hpp"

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

}  // namespace

Tensor abs(const Tensor& x) {
  static constexpr Pointwise op{
      "abs", Unary::abs, a, {[](const At& at) { return abs_backward(at.g, at.a); }}};
  return op(x);
}

// Its derivative is 0, so off a tape its result is a constant, whatever `x` was computed from.
Tensor sign(const Tensor& x) {
  static constexpr Pointwise tracked{
      "sign", Unary::sign, nothing, {[](const At& at) { return zeros_like(at.g); }}};
  static constexpr Pointwise constant{"sign", Unary::sign};
  return is_tracked(x) ? tracked(x) : constant(x);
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

Tensor sin(const Tensor& x) {
  static constexpr Pointwise op{
      "sin", Unary::sin, a, {[](const At& at) { return times(at.g, cos(at.a)); }}};
  return op(to_floating(x));
}

Tensor cos(const Tensor& x) {
  static constexpr Pointwise op{
      "cos", Unary::cos, a, {[](const At& at) { return times(at.g, -sin(at.a)); }}};
  return op(to_floating(x));
}

Tensor erf(const Tensor& x) {
  static constexpr Pointwise op{"erf", Unary::erf, a, {[](const At& at) {
                                  return times(at.g,
                                               2 * std::numbers::inv_sqrtpi * exp(-square(at.a)));
                                }}};
  return op(to_floating(x));
}

}  // namespace tapegrad
