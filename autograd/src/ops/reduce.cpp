#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

using kernels::Reducer;

// Reductions keep their axes, so that gradients broadcast back; this drops them afterwards.
Tensor drop_unless(bool keepdim, const Axes& axes, const Tensor& reduced) {
  return keepdim ? reduced : squeeze(reduced, axes);
}

}  // namespace

Tensor sum(const Tensor& x) { return sum_to_size(x, {}); }

Tensor sum(const Tensor& x, const Axes& axes, bool keepdim) {
  return drop_unless(
      keepdim, axes,
      record("sum", kernels::reduce(Reducer::sum, x, axes),
             wrt(x, [shape = x.shape()](const Tensor& g) { return expand(g, shape); })));
}

Tensor sum_to_size(const Tensor& x, const Shape& shape) {
  if (!broadcasts_to(shape, x.shape()))
    fail("sum_to_size", "{} does not broadcast to {}", shape, x.shape());
  const int added = x.dim() - shape.size();
  Axes axes;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (axis < added || shape[axis - added] != x.shape()[axis]) axes.push_back(axis);
  }
  return record("sum", kernels::reshape(kernels::reduce(Reducer::sum, x, axes), shape),
                wrt(x, [full = x.shape()](const Tensor& g) { return expand(g, full); }));
}

Tensor mean(const Tensor& x) {
  require_floating("mean", x);
  return sum(x) / x.numel();
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdim) {
  require_floating("mean", x);
  int64_t count = 1;
  for (const int64_t axis : resolve_axes("mean", axes, x.shape())) count *= x.shape()[axis];
  return sum(x, axes, keepdim) / count;
}

Tensor argmax(const Tensor& x) { return argmax(kernels::reshape(x, {x.numel()}), 0); }
Tensor argmin(const Tensor& x) { return argmin(kernels::reshape(x, {x.numel()}), 0); }

Tensor argmax(const Tensor& x, Axis axis, bool keepdim) {
  return drop_unless(keepdim, axis, kernels::arg_reduce(Reducer::max, x, axis));
}

Tensor argmin(const Tensor& x, Axis axis, bool keepdim) {
  return drop_unless(keepdim, axis, kernels::arg_reduce(Reducer::min, x, axis));
}

}  // namespace tapegrad
