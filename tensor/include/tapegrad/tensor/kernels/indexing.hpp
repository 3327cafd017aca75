#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Indices are i64; one that is negative or too large throws. The two that add return a changed
// copy of `x`, and add in the order of the indices at any thread count.
namespace tapegrad::kernels {

Tensor index_select(const Tensor& x, Axis axis, const Tensor& indices);
Tensor index_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);

Tensor gather(const Tensor& x, Axis axis, const Tensor& indices);
Tensor scatter_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);

/// The row-major positions at which a bool tensor holds.
Tensor true_positions(const Tensor& mask);

}  // namespace tapegrad::kernels
