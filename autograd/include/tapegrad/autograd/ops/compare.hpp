#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

namespace tapegrad {

// Element by element, giving bool tensors.
Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);

Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);
Tensor logical_xor(const Tensor& a, const Tensor& b);
Tensor logical_not(const Tensor& x);

/// `if_true` where the bool `condition` holds, and `if_false` elsewhere.
Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);
/// `x` with `value` wherever the bool `mask`, which must broadcast to it, holds.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);

// NaN wins all of these. Where `a` and `b` tie, each gets half of the gradient.
Tensor minimum(const Operand& a, const Operand& b);
Tensor maximum(const Operand& a, const Operand& b);
Tensor clamp(const Tensor& x, const Operand& low, const Operand& high);
Tensor clamp_min(const Tensor& x, const Operand& low);
Tensor clamp_max(const Tensor& x, const Operand& high);

// The same again, for tensors alone, so that the templates of these names in std do not win.
Tensor min(const Tensor& a, const Tensor& b);
Tensor max(const Tensor& a, const Tensor& b);
Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high);

}  // namespace tapegrad
