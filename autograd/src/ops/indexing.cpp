#include <tapegrad/autograd/ops/arithmetic.hpp>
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

// `leading`, then the axes of `x` from `first` on.
Shape followed_by_axes(Shape leading, const Tensor& x, int first) {
  for (int axis = first; axis < x.dim(); ++axis) leading.push_back(x.shape()[axis]);
  return leading;
}

Tensor index_by_mask(const Tensor& x, const Tensor& mask) {
  if (mask.dim() > x.dim() || mask.shape() != x.shape().subrange(0, mask.dim())) {
    fail("index", "mask {} does not match the leading axes of {}", mask.shape(), x.shape());
  }
  const Tensor entries = reshape(x, followed_by_axes({mask.numel()}, x, mask.dim()));
  return index_select(entries, 0,
                      record("nonzero", kernels::true_positions(mask), without_gradient(mask)));
}

Tensor index_by_positions(const Tensor& x, const Tensor& key) {
  const int64_t size = x.shape()[resolve_axis("index", 0, x.shape())];
  Tensor positions = flatten(key);
  if (key.numel() != 0) {
    const auto least = min(key).item<int64_t>(), most = max(key).item<int64_t>();
    if (least < -size || most >= size) {
      fail("index", "index {} is out of range for axis 0 of {}", most >= size ? most : least,
           x.shape());
    }
    if (least < 0) positions = where(positions < 0, positions + size, positions);
  }
  return reshape(index_select(x, 0, positions), followed_by_axes(key.shape(), x, 1));
}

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

}  // namespace

Tensor index(const Tensor& x, const Shape& positions) {
  if (positions.size() > x.dim())
    fail("index", "{} are too many positions for {}", positions, x.shape());
  Tensor result = x;
  for (int axis = positions.size() - 1; axis >= 0; --axis)
    result = select(result, axis, positions[axis]);
  return result;
}

Tensor index(const Tensor& x, const Tensor& key) {
  if (key.dtype() == DType::boolean) return index_by_mask(x, key);
  if (key.dtype() != DType::i64) fail("index", "the key must be i64 or bool, not {}", key.dtype());
  return index_by_positions(x, key);
}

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

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  if (mask.dtype() != DType::boolean)
    fail("masked_select", "the mask must be bool, not {}", mask.dtype());
  const Shape shape = broadcast_shapes("masked_select", x.shape(), mask.shape());
  return index_by_mask(expand(x, shape), expand(mask, shape));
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
