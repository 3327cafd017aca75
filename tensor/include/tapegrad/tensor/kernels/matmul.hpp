#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::kernels {

/// [..., M, K] times [..., K, N], in f32 or f64 and with any strides; leading axes broadcast.
/// `bias`, if defined, is [N] and is added to every row.
Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias = {});

/// Which operands of `matmul_transposed` to read with their last two axes swapped.
enum class Transposed { first, second };

/// aᵀ·b or a·bᵀ, without the cost of making the view.
Tensor matmul_transposed(Transposed which, const Tensor& a, const Tensor& b,
                         const Tensor& bias = {});

}  // namespace tapegrad::kernels
