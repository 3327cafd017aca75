#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

namespace tapegrad {

Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor pow(const Operand& base, const Operand& exponent);
/// What is left of a after a whole number of b, with the sign of b: Python's `a % b`.
Tensor remainder(const Operand& a, const Operand& b);
/// start + weight · (end - start), which is exactly `end` at a weight of 1.
Tensor lerp(const Tensor& start, const Tensor& end, const Operand& weight);

// These keep the dtype, and have a gradient of 0.
/// Halves go to the even neighbour, unlike in `std::round`.
Tensor round(const Tensor& x, Integer decimals = 0);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);

// Integers and bools give f32.
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor log2(const Tensor& x);
/// log(exp(a) + exp(b)), which never overflows.
Tensor logaddexp(const Tensor& a, const Tensor& b);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
/// The angle of the point (x, y), from -π to π.
Tensor atan2(const Tensor& y, const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
/// log |Γ(x)|, and its derivative.
Tensor lgamma(const Tensor& x);
Tensor digamma(const Tensor& x);

}  // namespace tapegrad
