#pragma once

#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

namespace detail {
Tensor record_without_gradient(Tensor value, const Tensor& input);
}

/// `function` applied to each element of an f32 or f64 tensor, in row-major order. It has no
/// gradient of its own: make it the value of a `record`.
template <class Function>
Tensor elementwise(const Tensor& x, Function function) {
  require_floating("elementwise", x);
  const Tensor input = kernels::contiguous(x);
  Tensor output = Tensor::uninitialized(x.shape(), x.dtype());
  with_floating_type(x.dtype(), [&]<class T>() {
    T* out = output.mutable_data<T>().data();
    for (const T value : input.data<T>()) *out++ = static_cast<T>(function(value));
  });
  return detail::record_without_gradient(std::move(output), x);
}

}  // namespace tapegrad
