#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Kernels compute values and know nothing of gradients: use them inside `record`.
// Those in this file share the storage of their input.
namespace tapegrad::kernels {

/// One size may be -1. Copies if the strides allow no view.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor permute(const Tensor& x, const Axes& order);
Tensor transpose(const Tensor& x, Axis first, Axis second);
/// Repeats axes of size 1 and adds leading ones; a size of -1 keeps that axis.
Tensor expand(const Tensor& x, const Shape& shape);
Tensor unsqueeze(const Tensor& x, Axis axis);
/// Python's `x[start:end:step]` along one axis, for a positive step.
Tensor slice(const Tensor& x, Axis axis, int64_t start, int64_t end, int64_t step = 1);
/// Entry `index` along an axis, which is dropped.
Tensor select(const Tensor& x, Axis axis, int64_t index);

/// A diagonal of two axes, which are dropped, as a new last axis.
Tensor diagonal(const Tensor& x, int64_t offset, Axis first, Axis second);

}  // namespace tapegrad::kernels
