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

}  // namespace tapegrad
