#pragma once

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

namespace tapegrad {

/// `resolve_axis`, except that a tensor without axes takes 0 and -1 as if it had one.
inline int axis_of(std::string_view op, int64_t axis, const Tensor& x) {
  return x.dim() == 0 && (axis == 0 || axis == -1) ? 0 : resolve_axis(op, axis, x.shape());
}

/// The same for several axes; a tensor without any gives none.
inline Axes axes_of(std::string_view op, const Axes& axes, const Tensor& x) {
  if (x.dim() != 0 || axes.size() != 1) return resolve_axes(op, axes, x.shape());
  axis_of(op, axes[0], x);
  return {};
}

/// `full` as a view of one element, for kernels that start from a copy.
inline Tensor constant(const Shape& shape, Scalar value, DType dtype) {
  return kernels::expand(full({}, value, dtype), shape);
}

}  // namespace tapegrad
