#pragma once

#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>

#include <utility>

#include "ops/arguments.hpp"

namespace tapegrad {

/// The axes that an op reduces, and the shapes that follow from them.
struct ReducedAxes {
  ReducedAxes(std::string_view op, const Tensor& x, const Axes& given, bool keepdim)
      : axes(axes_of(op, given, x)), kept(x.shape()) {
    for (int axis = 0; axis < x.dim(); ++axis) {
      const bool reduced = axes.contains(axis);
      if (reduced) count *= std::exchange(kept[axis], 1);
      if (keepdim || !reduced) result.push_back(kept[axis]);
    }
  }

  /// A kernel's value, whose reduced axes are kept, in the shape of the result.
  Tensor as_result(Tensor value) const {
    return result == kept ? value : kernels::reshape(value, result);
  }

  Tensor reduce(kernels::Reducer reducer, const Tensor& x) const {
    return as_result(kernels::reduce(reducer, x, axes));
  }

  /// A result, or its gradient, in a shape that broadcasts to the input's.
  Tensor align(const Tensor& y) const {
    return result.empty() || result == kept ? y : reshape(y, kept);
  }

  Axes axes;
  Shape kept;  ///< the input's shape, with size 1 for the reduced axes
  Shape result;
  int64_t count = 1;  ///< elements that go into each of the result
};

}  // namespace tapegrad
