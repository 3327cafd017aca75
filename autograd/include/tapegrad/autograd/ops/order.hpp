#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Extremes and sorting. NaN wins both minimum and maximum, and sorts as the largest value.
namespace tapegrad {

/// Elements, and their i64 positions along an axis: `auto [values, indices] = max(x, 1)`.
struct ValuesAndIndices {
  Tensor values, indices;
};

/// The extreme of the whole tensor, or along `axes`. Elements that tie share its gradient evenly.
Tensor max(const Tensor& x);
Tensor min(const Tensor& x);
Tensor amax(const Tensor& x, const Axes& axes, Flag keepdim = false);
Tensor amin(const Tensor& x, const Axes& axes, Flag keepdim = false);

/// The first extreme along one axis, which gets all of the gradient.
ValuesAndIndices max(const Tensor& x, Axis axis, Flag keepdim = false);
ValuesAndIndices min(const Tensor& x, Axis axis, Flag keepdim = false);

/// The i64 position of the first extreme element; without an axis, in row-major order.
Tensor argmax(const Tensor& x);
Tensor argmax(const Tensor& x, Axis axis, Flag keepdim = false);
Tensor argmin(const Tensor& x);
Tensor argmin(const Tensor& x, Axis axis, Flag keepdim = false);

/// Equal elements keep their order.
ValuesAndIndices sort(const Tensor& x, Axis axis = -1, bool descending = false);
Tensor argsort(const Tensor& x, Axis axis = -1, bool descending = false);
/// The first `k` of a descending sort, or of an ascending one unless `largest`.
ValuesAndIndices topk(const Tensor& x, Integer k, Axis axis = -1, bool largest = true);

}  // namespace tapegrad
