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

// An op has one result, and as slices the pieces of a tensor would each pad their gradient to its
// full size. So they hang on a hub, a single number that stands for the whole. A piece's rule
// leaves its gradient here and passes 1 to the hub, whose rule then joins as many as it was passed.
class PieceGradients {
 public:
  PieceGradients(const Shape& whole, int axis, Sizes sizes)
      : whole_(whole), axis_(axis), sizes_(std::move(sizes)) {}

  Tensor leave(size_t piece, const Tensor& gradient) {
    left_.emplace_back(piece, gradient);
    return ones({}, DType::f64);
  }

  // Any before the last `count` are from a walk that an error cut short.
  Tensor join(size_t count) {
    const auto left = std::exchange(left_, {});
    std::vector<Tensor> gradients(sizes_.size());
    for (const auto& [piece, gradient] : std::span(left).last(count)) gradients[piece] = gradient;
    std::vector<Tensor> parts;
    for (size_t piece = 0; piece < gradients.size();) {
      const Tensor& gradient = gradients[piece];
      Shape shape = whole_;
      shape[axis_] = sizes_[piece++];
      if (gradient.defined()) {
        parts.push_back(gradient.shape() == shape ? gradient : reshape(gradient, shape));
        continue;
      }
      while (piece < gradients.size() && !gradients[piece].defined())
        shape[axis_] += sizes_[piece++];
      parts.push_back(constant(shape, 0, left.back().second.dtype()));
    }
    return cat(parts, axis_);
  }

 private:
  Shape whole_;
  int axis_;
  Sizes sizes_;
  std::vector<std::pair<size_t, Tensor>> left_;
};

enum class AxisIs { kept, dropped };

std::vector<Tensor> cut(std::string_view op, const Tensor& x, int axis, const Sizes& sizes,
                        AxisIs fate = AxisIs::kept) {
  const auto gradients = std::make_shared<PieceGradients>(x.shape(), axis, sizes);
  const Tensor hub = record(op, zeros({}, DType::f64), wrt(x, [gradients](const Tensor& count) {
                              return gradients->join(count.item<size_t>());
                            }));
  std::vector<Tensor> pieces;
  pieces.reserve(sizes.size());
  int64_t start = 0;
  for (const int64_t size : sizes) {
    Tensor view = fate == AxisIs::kept ? kernels::slice(x, axis, start, start + size)
                                       : kernels::select(x, axis, start);
    pieces.push_back(record("piece", std::move(view),
                            wrt(hub, [gradients, piece = pieces.size()](const Tensor& g) {
                              return gradients->leave(piece, g);
                            })));
    start += size;
  }
  return pieces;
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
  return record("cat", std::move(joined), tensors,
                [axis, sizes = std::move(sizes)](const Backward& backward) {
                  return split(backward.gradient, sizes, axis);
                });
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
  return record("stack", kernels::cat(entries, axis), tensors,
                [axis](const Backward& backward) { return unbind(backward.gradient, axis); });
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
