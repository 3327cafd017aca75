#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/rearrange.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cstring>
#include <utility>

#include "cpu/index/copy.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

Shape joined_shape(std::span<const Tensor> tensors, int axis) {
  Shape joined = tensors[0].shape();
  for (size_t i = 1; i < tensors.size(); ++i) {
    Shape others = tensors[i].shape();
    const int64_t added =
        others.size() == joined.size() ? std::exchange(others[axis], joined[axis]) : 0;
    if (others != joined || __builtin_add_overflow(joined[axis], added, &joined[axis])) {
      fail("cat", "tensor {} is {}, which cannot be joined to {} along axis {}", i,
           tensors[i].shape(), tensors[0].shape(), axis);
    }
  }
  return joined;
}

}  // namespace

Tensor cat(std::span<const Tensor> tensors, Axis along) {
  if (tensors.empty()) fail("cat", "the list of tensors is empty");
  const int axis = resolve_axis("cat", along, tensors[0].shape());
  const DType dtype = std::ranges::max_element(tensors, {}, &Tensor::dtype)->dtype();
  Tensor result = Tensor::uninitialized(joined_shape(tensors, axis), dtype);
  int64_t offset = 0;
  for (const Tensor& piece : tensors) {
    if (piece.numel() == 0) continue;
    cpu::fill_fresh(result.view(piece.shape(), result.strides(), offset), piece);
    offset += piece.shape()[axis] * result.strides()[axis];
  }
  return result;
}

Tensor replace(std::string_view op, const Tensor& x, const Tensor& source,
               const std::function<Tensor(const Tensor&)>& region) {
  Tensor result = clone(x);
  const Tensor target = region(result);
  if (target.shape() != source.shape()) {
    fail(op, "source {} must have the shape of the part of {} that it replaces, {}", source.shape(),
         x.shape(), target.shape());
  }
  cpu::fill_fresh(target, source);
  return result;
}

Tensor flip(const Tensor& x, const Axes& axes) {
  Strides strides = x.strides();
  int64_t offset = 0;
  for (const int64_t axis : resolve_axes("flip", axes, x.shape())) {
    offset += (x.shape()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return clone(x.view(x.shape(), strides, x.numel() == 0 ? 0 : offset));
}

Tensor keep_triangle(Triangle kept, const Tensor& x, int64_t diagonal) {
  const bool lower = kept == Triangle::lower;
  if (x.dim() < 2) fail(lower ? "tril" : "triu", "input {} needs at least two axes", x.shape());
  Tensor result = Tensor::uninitialized(x.shape(), x.dtype());
  if (x.numel() == 0) return result;
  const Tensor packed = contiguous(x);
  const auto* in = cpu::input<std::byte>(packed);
  auto* out = cpu::output<std::byte>(result);
  const int64_t rows = x.size(-2), columns = x.size(-1), size = size_of(x.dtype());
  const int64_t first_border = std::clamp(diagonal, -rows, columns) + (lower ? 1 : 0);
  parallel_for(x.numel() / columns, grain_for(columns + 16), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t start = row * columns * size;
      const int64_t left = std::clamp<int64_t>(first_border + row % rows, 0, columns) * size;
      const int64_t right = columns * size - left;
      const int64_t copied = lower ? start : start + left;
      std::memcpy(out + copied, in + copied, lower ? left : right);
      std::memset(out + (lower ? start + left : start), 0, lower ? right : left);
    }
  });
  return result;
}

}  // namespace tapegrad::kernels
