#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// The matrix product. Leading axes broadcast, and a one-axis operand counts as a vector.
Tensor matmul(const Tensor& a, const Tensor& b);

/// x·weightᵀ + bias, for x [..., in], weight [out, in] and an optional bias [out].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

}  // namespace tapegrad
