#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/products.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/geometry.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/promote.hpp"

namespace tapegrad {

Tensor outer(const Tensor& a, const Tensor& b) {
  if (a.dim() != 1 || b.dim() != 1)
    fail("outer", "{} and {} must both be vectors", a.shape(), b.shape());
  return unsqueeze(a, 1) * b;
}

Tensor cross(const Tensor& first, const Tensor& second, std::optional<Axis> along) {
  const Shape& sizes = first.shape();
  const int axis = along ? resolve_axis("cross", *along, sizes)
                         : static_cast<int>(std::ranges::find(sizes, 3) - sizes.begin());
  if (first.dim() != second.dim() || axis == first.dim() || sizes[axis] != 3 ||
      second.size(axis) != 3) {
    fail("cross", "{} and {} need as many axes, and size 3 along that of the vectors", sizes,
         second.shape());
  }
  const Shape shape = broadcast_shapes("cross", sizes, second.shape());
  const std::pair<Tensor, Tensor> promoted = promote(first, second, DType::u8);
  const Tensor &a = promoted.first, &b = promoted.second;
  return record({"cross", {{"axis", axis}}},
                kernels::cross(kernels::expand(a, shape), kernels::expand(b, shape), axis),
                wrt(a, [b, axis](const Tensor& g) { return cross(b, g, axis); }),
                wrt(b, [a, axis](const Tensor& g) { return cross(g, a, axis); }));
}

Tensor trace(const Tensor& x) {
  if (x.dim() != 2) fail("trace", "input {} must be a matrix", x.shape());
  return sum(diagonal(x));
}

}  // namespace tapegrad
