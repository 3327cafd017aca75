#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>

#include "ops/pointwise.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::Unary;
using enum Pointwise::Keeps;

// As a product, it keeps its digits near ±1.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

constexpr auto tan_backward = [](auto g, auto result) { return times(g, 1 + square(result)); };
constexpr auto asin_backward = [](auto g, auto x) { return over(g, sqrt(one_minus_square(x))); };
constexpr auto acos_backward = [](auto g, auto x) { return -asin_backward(g, x); };
constexpr auto atan_backward = [](auto g, auto x) { return over(g, 1 + square(x)); };
constexpr auto atanh_backward = [](auto g, auto x) { return over(g, one_minus_square(x)); };

// g · u / (u² + v²), or 0 at the origin. Dividing by the larger keeps the squares in range.
constexpr auto atan2_backward = [](auto g, auto u, auto v) {
  const Tensor unit = maximum(abs(u), abs(v)), p = u / unit, q = v / unit;
  return times(g, where(unit == 0, 0, p / (square(p) + square(q)) / unit));
};

}  // namespace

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

Tensor tan(const Tensor& x) {
  static constexpr Pointwise op{
      "tan", Unary::tan, y, {[](const At& at) { return fuse(tan_backward)(at.g, at.y); }}};
  return op(to_floating(x));
}

Tensor asin(const Tensor& x) {
  static constexpr Pointwise op{
      "asin", Unary::asin, a, {[](const At& at) { return fuse(asin_backward)(at.g, at.a); }}};
  return op(to_floating(x));
}

Tensor acos(const Tensor& x) {
  static constexpr Pointwise op{
      "acos", Unary::acos, a, {[](const At& at) { return fuse(acos_backward)(at.g, at.a); }}};
  return op(to_floating(x));
}

Tensor atan(const Tensor& x) {
  static constexpr Pointwise op{
      "atan", Unary::atan, a, {[](const At& at) { return fuse(atan_backward)(at.g, at.a); }}};
  return op(to_floating(x));
}

Tensor atan2(const Tensor& rise, const Tensor& run) {
  static constexpr Pointwise op{
      "atan2",
      Binary::atan2,
      a | b,
      {[](const At& at) { return fuse(atan2_backward)(at.g, at.b, at.a); },
       [](const At& at) { return -fuse(atan2_backward)(at.g, at.a, at.b); }}};
  const auto [first, second] = promote(rise, run, DType::f32);
  return op(first, second);
}

Tensor sinh(const Tensor& x) {
  static constexpr Pointwise op{
      "sinh", Unary::sinh, a, {[](const At& at) { return times(at.g, cosh(at.a)); }}};
  return op(to_floating(x));
}

Tensor cosh(const Tensor& x) {
  static constexpr Pointwise op{
      "cosh", Unary::cosh, a, {[](const At& at) { return times(at.g, sinh(at.a)); }}};
  return op(to_floating(x));
}

Tensor atanh(const Tensor& x) {
  static constexpr Pointwise op{
      "atanh", Unary::atanh, a, {[](const At& at) { return fuse(atanh_backward)(at.g, at.a); }}};
  return op(to_floating(x));
}

}  // namespace tapegrad
