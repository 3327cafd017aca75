#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Without axes, these reduce the whole tensor.
namespace tapegrad {

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const Axes& axes, bool keepdim = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const Axes& axes, bool keepdim = false);
/// The inverse of broadcasting: sums over the axes that `shape` lacks or has with size 1.
Tensor sum_to_size(const Tensor& x, const Shape& shape);

/// The i64 position of the first extreme element; without an axis, in row-major order.
Tensor argmax(const Tensor& x);
Tensor argmax(const Tensor& x, Axis axis, bool keepdim = false);
Tensor argmin(const Tensor& x);
Tensor argmin(const Tensor& x, Axis axis, bool keepdim = false);

}  // namespace tapegrad
