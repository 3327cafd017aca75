#include "stack.hpp"

#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad::data {

Tensor stack_for(int64_t count, const Tensor& first) {
  Shape shape = first.shape();
  shape.insert(0, count);
  return Tensor::uninitialized(shape, first.dtype());
}

void put_in_stack(const Tensor& stack, int64_t place, const Tensor& item, std::string_view name) {
  const Tensor entry = kernels::select(stack, 0, place);
  if (item.shape() != entry.shape() || item.dtype() != entry.dtype()) {
    fail("Dataset",
         "{} is {} {}, but others are {} {}; crop, pad or convert them alike, as with `map`", name,
         item.dtype(), item.shape(), entry.dtype(), entry.shape());
  }
  kernels::copy_into(entry, item);
}

}  // namespace tapegrad::data
