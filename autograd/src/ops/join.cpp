#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/rearrange.hpp>
#include <tapegrad/tensor/print.hpp>

#include <fmt/ranges.h>

#include "ops/arguments.hpp"

namespace tapegrad {
namespace {

using Sizes = std::vector<int64_t>;

enum class AxisIs { kept, dropped };

std::vector<Tensor> cut(std::string_view op, const Tensor& x, int axis, const Sizes& sizes,
                        AxisIs fate = AxisIs::kept) {
  std::vector<Tensor> pieces;
  pieces.reserve(sizes.size());
  int64_t start = 0;
  for (const int64_t size : sizes) {
    pieces.push_back(fate == AxisIs::kept ? kernels::slice(x, axis, start, start + size)
                                          : kernels::select(x, axis, start));
    start += size;
  }
  const auto join = [axis, fate](const Backward& backward) {
    const std::vector<Tensor> gradients(backward.gradients.begin(), backward.gradients.end());
    return std::vector{fate == AxisIs::kept ? cat(gradients, axis) : stack(gradients, axis)};
  };
  return record({op, {{"axis", axis}, {"sizes", sizes}}}, std::move(pieces), {x}, join,
                {.keep_outputs = false});
}

// As many of `size` as fit in `total`, and what is left.
Sizes even_sizes(int64_t total, int64_t size) {
  Sizes sizes(total / size, size);
  if (total % size != 0 || total == 0) sizes.push_back(total % size);
  return sizes;
}

}  // namespace

Tensor cat(const std::vector<Tensor>& tensors, Axis axis) {
  Tensor joined = kernels::cat(tensors, axis);
  Sizes sizes;
  sizes.reserve(tensors.size());
  for (const Tensor& piece : tensors) sizes.push_back(piece.size(axis));
  return record({"cat", {{"axis", axis}}}, std::move(joined), tensors,
                [axis, sizes = std::move(sizes)](const Backward& backward) {
                  return split(backward.gradient, sizes, axis);
                },
                {.keep_outputs = false});
}

Tensor stack(const std::vector<Tensor>& tensors, Axis axis) {
  if (tensors.empty()) fail("stack", "the list of tensors is empty");
  const Shape& shape = tensors[0].shape();
  if (axis < -shape.size() - 1 || axis > shape.size()) {
    fail("stack", "axis {} is out of range for tensors of shape {}", int64_t{axis}, shape);
  }
  std::vector<Tensor> entries;
  entries.reserve(tensors.size());
  for (const Tensor& entry : tensors) {
    if (entry.shape() != shape) {
      fail("stack", "tensor {} is {}, but the first is {}", entries.size(), entry.shape(), shape);
    }
    entries.push_back(kernels::unsqueeze(entry, axis));
  }
  return record({"stack", {{"axis", axis}}}, kernels::cat(entries, axis), tensors,
                [axis](const Backward& backward) { return unbind(backward.gradient, axis); },
                {.keep_outputs = false});
}

std::vector<Tensor> split(const Tensor& x, Integer size, Axis along) {
  const int axis = resolve_axis("split", along, x.shape());
  if (size < 1) fail("split", "the size must be positive, not {}", int64_t{size});
  return cut("split", x, axis, even_sizes(x.shape()[axis], size));
}

std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes, Axis along) {
  const int axis = resolve_axis("split", along, x.shape());
  int64_t rest = x.shape()[axis];
  for (const int64_t size : sizes) rest = size < 0 || size > rest ? -1 : rest - size;
  if (rest != 0) {
    fail("split", "sizes [{}] do not make up axis {} of {}", fmt::join(sizes, ", "), axis,
         x.shape());
  }
  return cut("split", x, axis, sizes);
}

std::vector<Tensor> chunk(const Tensor& x, Integer chunks, Axis along) {
  const int axis = resolve_axis("chunk", along, x.shape());
  if (chunks < 1) fail("chunk", "the number of chunks must be positive, not {}", int64_t{chunks});
  const int64_t total = x.shape()[axis];
  return cut("chunk", x, axis,
             total == 0 ? Sizes(chunks, 0) : even_sizes(total, (total - 1) / chunks + 1));
}

std::vector<Tensor> unbind(const Tensor& x, Axis along) {
  const int axis = resolve_axis("unbind", along, x.shape());
  return cut("unbind", x, axis, Sizes(x.shape()[axis], 1), AxisIs::dropped);
}

}  // namespace tapegrad
