#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include "core/layout.hpp"

namespace tapegrad {
namespace {

// The elements from the first to the last. On overflow 0, in which no view fits.
int64_t span_of(const Shape& shape, const Strides& strides) {
  if (shape.numel() == 0) return 0;
  int64_t span = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      return 0;
    }
  }
  return span;
}

}  // namespace

Tensor detail::borrow(const void* elements, const Shape& shape, const Strides& strides, DType dtype,
                      bool is_const) {
  if (strides.size() != shape.size() ||
      std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; })) {
    fail("from_blob", "strides {} must be one for each axis of {}, and none negative", strides,
         shape);
  }
  Tensor result = Tensor::borrowing(const_cast<void*>(elements), {span_of(shape, strides)}, dtype)
                      .view(shape, strides);

  // Elements are apart if each axis steps over all that the axes of smaller strides span.
  const Axes order = memory_order(result);
  bool may_overlap = false;
  int64_t reach = 0;
  for (int i = order.size() - 1; i >= 0 && result.numel() != 0; --i) {
    const int64_t steps = shape[order[i]] - 1, stride = strides[order[i]];
    if (steps == 0) continue;
    may_overlap = may_overlap || stride <= reach;
    reach += steps * stride;
  }
  if (is_const || may_overlap) result.storage().forbid_writes();
  return result;
}

}  // namespace tapegrad
