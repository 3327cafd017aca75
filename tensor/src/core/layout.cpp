#include "core/layout.hpp"

namespace tapegrad {

Shape reordered(const Shape& values, const Axes& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(values[axis]);
  return result;
}

Strides broadcast_strides(const Tensor& x, const Shape& shape) {
  Strides strides = shape;
  const int added = shape.size() - x.dim();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool repeats = axis < added || x.shape()[axis - added] != shape[axis];
    strides[axis] = repeats ? 0 : x.strides()[axis - added];
  }
  return strides;
}

Axes memory_order(const Tensor& x) {
  Axes order = Axes::all(x.dim());
  if (x.is_contiguous()) return order;
  const Strides& strides = x.strides();
  for (int sorted = 1; sorted < order.size(); ++sorted) {
    for (int i = sorted; i > 0 && strides[order[i - 1]] < strides[order[i]]; --i) {
      std::swap(order[i - 1], order[i]);
    }
  }
  return order;
}

Strides dense_strides(const Shape& shape, const Axes& order) {
  const Strides packed = contiguous_strides(reordered(shape, order));
  Strides strides = shape;
  for (int i = 0; i < order.size(); ++i) strides[order[i]] = packed[i];
  return strides;
}

bool is_dense(const Tensor& x) {
  if (x.is_contiguous()) return true;
  const Strides dense = dense_strides(x.shape(), memory_order(x));
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (x.shape()[axis] != 1 && x.strides()[axis] != dense[axis]) return false;
  }
  return true;
}

}  // namespace tapegrad
