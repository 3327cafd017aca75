#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

namespace tapegrad {

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// True division: integers give f32.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Tensor& x);

// `a += b` is `a = a + b`: it points the handle at a new tensor and writes nothing in place.
// A parameter is refused, since its optimizer would be left holding the old one.
Tensor& operator+=(Tensor& a, const Operand& b);
Tensor& operator-=(Tensor& a, const Operand& b);
Tensor& operator*=(Tensor& a, const Operand& b);
Tensor& operator/=(Tensor& a, const Operand& b);

}  // namespace tapegrad
