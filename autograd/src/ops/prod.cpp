#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>

#include <cmath>

#include "ops/pointwise.hpp"
#include "ops/reduced_axes.hpp"

namespace tapegrad {
namespace {

// `x` moved on by one entry along `axis`, with `first` in front.
Tensor shifted(const Tensor& x, int axis, Scalar first) {
  Shape front = x.shape();
  front[axis] = std::min<int64_t>(front[axis], 1);
  return cat({constant(front, first, x.dtype()), slice(x, axis, 0, -1)}, axis);
}

// Each direction is the transpose of the other, so the rule holds to any order.
Tensor linear_recurrence(const Tensor& factors, const Tensor& x, int axis, bool reversed) {
  const auto rule = [=](const Backward& backward) {
    const Tensor g = linear_recurrence(factors, backward.gradient, axis, !reversed);
    const Tensor &earlier = reversed ? g : backward.output, &later = reversed ? backward.output : g;
    return std::vector{times(later, shifted(earlier, axis, 0)), g};
  };
  return record({"cumprod_backward", {{"axis", axis}, {"reversed", reversed}}},
                kernels::linear_recurrence(factors, x, axis, reversed), {factors, x}, rule);
}

// Whether no product is 0, or has lost digits to underflow or overflow.
bool can_be_divided(const Tensor& products) {
  const Tensor packed = contiguous(detach(products));
  return with_floating_type(packed.dtype(), [&]<class T>() {
    return std::ranges::all_of(packed.data<T>(), [](T value) { return std::isnormal(value); });
  });
}

// For each element, the product of all the others along `axis`.
Tensor product_of_others(const Tensor& x, int axis) {
  const auto of_earlier = [axis](const Tensor& line) {
    return shifted(cumprod(line, axis), axis, 1);
  };
  return of_earlier(x) * flip(of_earlier(flip(x, axis)), axis);
}

}  // namespace

Tensor prod(const Tensor& x) { return prod(flatten(x), 0); }

Tensor prod(const Tensor& x, Axis along, Flag keepdim) {
  const int axis = axis_of("prod", along, x);
  if (x.dim() == 0) return prod(x);
  const ReducedAxes reduced("prod", x, axis, keepdim);
  return record({"prod", {{"axis", axis}, {"keepdim", bool{keepdim}}}},
                reduced.reduce(kernels::Reducer::product, x),
                wrt(x, [=](const Tensor& g, const Tensor& y) {
                  if (can_be_divided(y)) return over(reduced.align(g * y), x);
                  return times(reduced.align(g), product_of_others(x, axis));
                }));
}

Tensor cumprod(const Tensor& x, Axis along) {
  const int axis = axis_of("cumprod", along, x);
  if (x.dim() == 0) return prod(x);
  // The rule never divides by an element, so zeros are no special case.
  return record({"cumprod", {{"axis", axis}}}, kernels::cumprod(x, axis),
                wrt(x, [=](const Tensor& g, const Tensor& y) {
                  return times(linear_recurrence(x, g, axis, true), shifted(y, axis, 1));
                }));
}

}  // namespace tapegrad
