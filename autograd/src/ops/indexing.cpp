#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/indexing.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/arguments.hpp"

namespace tapegrad {
namespace {

// `x` with zeros after its end along each axis, up to `shape`.
Tensor extended_to(const Shape& shape, const Tensor& x) {
  Tensor result = x;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (x.shape()[axis] == shape[axis]) continue;
    Shape longer = result.shape();
    longer[axis] = shape[axis];
    result = slice_scatter(constant(longer, 0, x.dtype()), result, axis, 0, x.shape()[axis]);
  }
  return result;
}

// Swaps only move elements about, so the gradient moves them back: the same swaps, last to first.
std::vector<Tensor> scatter_swap(const Tensor& x, Axis axis, const Tensor& indices,
                                 const Tensor& source, bool reversed) {
  const auto swap_back = [=](const Backward& backward) {
    std::vector<Tensor> gradients =
        scatter_swap(backward.gradients[0], axis, indices, backward.gradients[1], !reversed);
    gradients.emplace_back();
    return gradients;
  };
  return record({"scatter_backward", {{"axis", axis}, {"reversed", reversed}}},
                kernels::scatter_swap(x, axis, indices, source, reversed), {x, source, indices},
                swap_back, {.keep_outputs = false});
}

}  // namespace

Tensor index_select(const Tensor& x, Axis axis, const Tensor& indices) {
  return record({"index_select", {{"axis", axis}}}, kernels::index_select(x, axis, indices),
                wrt(x,
                    [=, shape = x.shape()](const Tensor& g) {
                      return index_add(constant(shape, 0, g.dtype()), axis, indices, g);
                    }),
                without_gradient(indices));
}

Tensor index_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source) {
  return record({"index_add", {{"axis", axis}}}, kernels::index_add(x, axis, indices, source),
                wrt(x, std::identity()),
                wrt(source, [=](const Tensor& g) { return index_select(g, axis, indices); }),
                without_gradient(indices));
}

Tensor gather(const Tensor& x, Axis axis, const Tensor& indices) {
  if (x.dim() == 0 && indices.dim() == 0)
    return squeeze(gather(flatten(x), axis, flatten(indices)));
  return record({"gather", {{"axis", axis}}}, kernels::gather(x, axis, indices),
                wrt(x,
                    [=, shape = x.shape()](const Tensor& g) {
                      return scatter_add(constant(shape, 0, g.dtype()), axis, indices, g);
                    }),
                without_gradient(indices));
}

Tensor scatter_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source) {
  if (x.dim() == 0 && indices.dim() == 0 && source.dim() == 0) {
    return squeeze(scatter_add(flatten(x), axis, flatten(indices), flatten(source)));
  }
  return record(
      {"scatter_add", {{"axis", axis}}}, kernels::scatter_add(x, axis, indices, source),
      wrt(x, std::identity()),
      wrt(source, [=, shape = source.shape()](
                      const Tensor& g) { return extended_to(shape, gather(g, axis, indices)); }),
      without_gradient(indices));
}

Tensor scatter(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source) {
  if (x.dim() == 0 && indices.dim() == 0 && source.dim() == 0) {
    return squeeze(scatter(flatten(x), axis, flatten(indices), flatten(source)));
  }
  // The last element to be written to a place takes its gradient, and leaves 0 for the others.
  const auto take_back = [=, shape = source.shape()](const Backward& backward) {
    const Tensor& g = backward.gradient;
    std::vector<Tensor> gradients =
        scatter_swap(g, axis, indices, constant(shape, 0, g.dtype()), true);
    gradients.emplace_back();
    return gradients;
  };
  return record({"scatter", {{"axis", axis}}}, kernels::scatter(x, axis, indices, source),
                {x, source, indices}, take_back, {.keep_outputs = false});
}

Tensor scatter(const Tensor& x, Axis axis, const Tensor& indices, Scalar value) {
  return scatter(x, axis, indices, constant(indices.shape(), value, x.dtype()));
}

Tensor nonzero(const Tensor& x) {
  return record("nonzero", kernels::true_coordinates(x.dtype() == DType::boolean ? x : x != 0),
                without_gradient(x));
}

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  if (mask.dtype() != DType::boolean)
    fail("masked_select", "the mask must be bool, not {}", mask.dtype());
  const Shape shape = broadcast_shapes("masked_select", x.shape(), mask.shape());
  return index(expand(x, shape), expand(mask, shape));
}

Tensor one_hot(const Tensor& labels, Integer num_classes) {
  constexpr std::string_view op = "one_hot";
  if (labels.dtype() != DType::i64) fail(op, "labels must be i64, not {}", labels.dtype());
  int64_t classes = num_classes;
  if (labels.numel() != 0) {
    const auto least = min(labels).item<int64_t>(), most = max(labels).item<int64_t>();
    if (classes == -1) classes = std::clamp<int64_t>(most, 0, INT64_MAX - 1) + 1;
    if (least < 0 || most >= classes) {
      fail(op, "label {} is out of range for {} classes", least < 0 ? least : most, classes);
    }
  }
  if (classes < 1)
    fail(op, "num_classes must be given, and positive, for empty labels {}", labels.shape());
  Shape shape = labels.shape();
  shape.push_back(classes);
  const Tensor positions = unsqueeze(labels, -1);
  return scatter_add(constant(shape, 0, DType::i64), -1, positions,
                     constant(positions.shape(), 1, DType::i64));
}

}  // namespace tapegrad
