#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

namespace detail {
/// Row-major tensors of the shape and dtype that `inputs` broadcast and promote to.
std::vector<Tensor> broadcast_for_elementwise(const std::vector<Tensor>& inputs);
Tensor record_elementwise(Tensor value, const std::vector<Tensor>& inputs);

template <class Function, std::same_as<Tensor>... Tensors>
Tensor apply_elementwise(Function& function, const Tensors&... inputs) {
  const std::vector<Tensor> given{inputs...}, packed = broadcast_for_elementwise(given);
  Tensor output = Tensor::uninitialized(packed[0].shape(), packed[0].dtype());
  with_floating_type(output.dtype(), [&]<class T>() {
    const auto run = [&, count = output.numel()](T* out, const auto*... in) {
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<T>(function(in[i]...));
    };
    [&]<size_t... n>(std::index_sequence<n...>) {
      run(static_cast<T*>(output.mutable_address()), packed[n].data<T>().data()...);
    }
    (std::index_sequence_for<Tensors...>());
  });
  return record_elementwise(std::move(output), given);
}
}  // namespace detail

/// `function` applied to the elements of f32 or f64 tensors, which broadcast: one call for each
/// element, in row-major order, on this thread. It is for functions from elsewhere; a formula of
/// ops is much faster with `fuse`. It has no gradient of its own: make it the value of a `record`.
template <class Function>
Tensor elementwise(const Tensor& x, Function function) {
  return detail::apply_elementwise(function, x);
}
template <class Function>
Tensor elementwise(const Tensor& a, const Tensor& b, Function function) {
  return detail::apply_elementwise(function, a, b);
}
template <class Function>
Tensor elementwise(const Tensor& a, const Tensor& b, const Tensor& c, Function function) {
  return detail::apply_elementwise(function, a, b, c);
}
template <class Function>
Tensor elementwise(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& d,
                   Function function) {
  return detail::apply_elementwise(function, a, b, c, d);
}

}  // namespace tapegrad
