#include "cpu/conv/images.hpp"

#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

Strides channels_last_strides(const Shape& shape) {
  Axes order = Axes::all(shape.size());
  order.erase(1);
  order.push_back(1);
  return dense_strides(shape, order);
}

}  // namespace

Tensor cpu::uninitialized_channels_last(const Shape& shape, DType dtype) {
  static_cast<void>(shape.numel());  // refuses a shape whose strides would overflow
  return Tensor::uninitialized(shape, channels_last_strides(shape), dtype);
}

void cpu::require_layout(std::string_view op, const Tensor& x, const Shape& shape, DType dtype) {
  require_floating(op, x);
  if (x.shape() != shape || x.dtype() != dtype)
    fail(op, "expected {} {}, but got {} {}", dtype, shape, x.dtype(), x.shape());
}

Tensor kernels::channels_last(const Tensor& x) {
  if (x.dim() < 2) fail("channels_last", "{} has no channel axis", x.shape());
  const Strides strides = channels_last_strides(x.shape());
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (x.shape()[axis] == 1 || x.strides()[axis] == strides[axis]) continue;
    Tensor packed = Tensor::uninitialized(x.shape(), strides, x.dtype());
    copy_into(packed, x);
    return packed;
  }
  return x;
}

}  // namespace tapegrad
