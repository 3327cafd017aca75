#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/print.hpp>

#include <numbers>

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::map;
using kernels::Unary;

Tensor abs_backward(const Tensor& g, const Tensor& x) {
  return record("abs_backward", map(Binary::abs_backward, g, x),
                wrt(g, [x](const Tensor& h) { return abs_backward(h, x); }));
}

Tensor raised(const Tensor& x, double exponent) {
  if (exponent == 0) return ones_like(x);
  if (exponent == 3) return map(Unary::cube, x);
  if (exponent == -2) return map(Unary::reciprocal, map(Binary::mul, x, x));
  return map(Binary::pow, x, full({}, exponent, x.dtype()));
}

Tensor pow_of_number(const Tensor& x, double exponent) {
  if (exponent == 1) return clone(x);
  if (exponent == 2) return square(x);
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return reciprocal(x);
  return record("pow", raised(x, exponent), wrt(x, [x, exponent](const Tensor& g) {
                  return exponent == 0 ? zeros_like(g) : g * exponent * pow(x, exponent - 1);
                }));
}

// At a base of 0 the formulas multiply 0 by infinity, where the gradient is 0.
Tensor pow_of_tensor(const Tensor& a, const Tensor& b) {
  return record("pow", map(Binary::pow, a, b),
                wrt(a,
                    [a, b](const Tensor& g) {
                      return g * b * pow(where(logical_and(a == 0, b == 0), 1, a), b - 1);
                    }),
                wrt(b, [a, b](const Tensor& g, const Tensor& y) {
                  return g * y * log(where(logical_and(a == 0, b >= 0), 1, a));
                }));
}

}  // namespace

Tensor abs(const Tensor& x) {
  return record("abs", map(Unary::abs, x),
                wrt(x, [x](const Tensor& g) { return abs_backward(g, x); }));
}

Tensor sign(const Tensor& x) {
  return record("sign", map(Unary::sign, x), wrt(x, [](const Tensor& g) { return zeros_like(g); }));
}

Tensor square(const Tensor& x) {
  return record("square", map(Binary::mul, x, x),
                wrt(x, [x](const Tensor& g) { return 2 * g * x; }));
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
  return pow_of_tensor(base.as(dtype), exponent.as(dtype));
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
                wrt(x, [](const Tensor& g, const Tensor& y) { return -0.5 * g * pow(y, 3); }));
}

Tensor reciprocal(const Tensor& x) {
  return record("reciprocal", map(Unary::reciprocal, to_floating(x)),
                wrt(x, [](const Tensor& g, const Tensor& y) { return -g * square(y); }));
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
