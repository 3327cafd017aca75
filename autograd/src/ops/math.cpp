#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>

#include <numbers>

namespace tapegrad {

using kernels::map;
using kernels::Unary;

Tensor abs(const Tensor& x) {
  return record("abs", map(Unary::abs, x), wrt(x, [x](const Tensor& g) { return g * sign(x); }));
}

Tensor sign(const Tensor& x) {
  return record("sign", map(Unary::sign, x), wrt(x, [](const Tensor& g) { return zeros_like(g); }));
}

Tensor square(const Tensor& x) {
  return record("square", map(kernels::Binary::mul, x, x),
                wrt(x, [x](const Tensor& g) { return 2 * g * x; }));
}

Tensor exp(const Tensor& x) {
  return record("exp", map(Unary::exp, to_floating(x)),
                wrt(x, [](const Tensor& g, const Tensor& y) { return g * y; }));
}

Tensor expm1(const Tensor& x) {
  return record("expm1", map(Unary::expm1, to_floating(x)),
                wrt(x, [](const Tensor& g, const Tensor& y) { return g * (y + 1); }));
}

Tensor log(const Tensor& x) {
  return record("log", map(Unary::log, to_floating(x)),
                wrt(x, [x](const Tensor& g) { return g / x; }));
}

Tensor log1p(const Tensor& x) {
  return record("log1p", map(Unary::log1p, to_floating(x)),
                wrt(x, [x](const Tensor& g) { return g / (x + 1); }));
}

Tensor sqrt(const Tensor& x) {
  return record("sqrt", map(Unary::sqrt, to_floating(x)),
                wrt(x, [](const Tensor& g, const Tensor& y) { return g / (2 * y); }));
}

Tensor rsqrt(const Tensor& x) {
  return record("rsqrt", map(Unary::rsqrt, to_floating(x)),
                wrt(x, [](const Tensor& g, const Tensor& y) { return -0.5 * g * y * y * y; }));
}

Tensor sin(const Tensor& x) {
  return record("sin", map(Unary::sin, to_floating(x)),
                wrt(x, [x](const Tensor& g) { return g * cos(x); }));
}

Tensor cos(const Tensor& x) {
  return record("cos", map(Unary::cos, to_floating(x)),
                wrt(x, [x](const Tensor& g) { return -g * sin(x); }));
}

Tensor erf(const Tensor& x) {
  return record("erf", map(Unary::erf, to_floating(x)), wrt(x, [x](const Tensor& g) {
                  return 2 * std::numbers::inv_sqrtpi * g * exp(-square(x));
                }));
}

}  // namespace tapegrad
