#include <tapegrad/autograd/elementwise.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

namespace tapegrad {

std::vector<Tensor> detail::broadcast_for_elementwise(const std::vector<Tensor>& inputs) {
  Shape shape;
  DType dtype = DType::f32;
  for (const Tensor& x : inputs) {
    require_floating("elementwise", x);
    shape = broadcast_shapes("elementwise", shape, x.shape());
    dtype = promote_types(dtype, x.dtype());
  }
  std::vector<Tensor> packed;
  packed.reserve(inputs.size());
  for (const Tensor& x : inputs)
    packed.push_back(kernels::contiguous(kernels::expand(kernels::cast(x, dtype), shape)));
  return packed;
}

Tensor detail::record_elementwise(Tensor value, const std::vector<Tensor>& inputs) {
  const auto refuse = [](const Backward&) -> std::vector<Tensor> {
    fail("elementwise",
         "it has no gradient. Give it one with record(name, elementwise(x, f), wrt(x, rule)), or "
         "apply it to detach(x)");
  };
  return record("elementwise", std::move(value), inputs, refuse, {.keep_outputs = false});
}

}  // namespace tapegrad
