#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <optional>

#include "core/layout.hpp"

namespace tapegrad::kernels {
namespace {

Shape infer_shape(const Tensor& x, const Shape& wanted) {
  Shape shape = wanted;
  int64_t* unknown = std::find(shape.begin(), shape.end(), -1);
  if (unknown != shape.end()) *unknown = 1;
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    fail("reshape", "{} may have one size of -1, and no other negative one", wanted);
  }
  const int64_t known = shape.numel();
  if (unknown != shape.end() && known != 0) *unknown = x.numel() / known;
  if (shape.numel() != x.numel() || (unknown != shape.end() && known == 0)) {
    fail("reshape", "cannot arrange the {} elements of {} as {}", x.numel(), x.shape(), wanted);
  }
  return shape;
}

// A view exists if each new axis lies within one evenly strided run of the old ones.
std::optional<Strides> strides_for_view(const Tensor& x, const Shape& shape) {
  const StridedLoop<1> runs(x.shape(), {x.strides()});
  Strides strides = shape;
  int run = runs.shape.size() - 1;
  int64_t covered = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (covered == runs.shape[run] && shape[axis] != 1) {
      --run;
      covered = 1;
    }
    strides[axis] = runs.strides[0][run] * covered;
    covered *= shape[axis];
    if (runs.shape[run] % covered != 0) return std::nullopt;
  }
  return strides;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& wanted) {
  const Shape shape = infer_shape(x, wanted);
  if (!x.is_contiguous()) {
    if (const auto strides = strides_for_view(x, shape)) return x.view(shape, *strides);
  }
  return contiguous(x).view(shape, contiguous_strides(shape));
}

Tensor permute(const Tensor& x, const Axes& order) {
  if (order.size() != x.dim())
    fail("permute", "{} is no order of the axes of {}", order, x.shape());
  const Axes axes = resolve_axes("permute", order, x.shape());
  return x.view(reordered(x.shape(), axes), reordered(x.strides(), axes));
}

Tensor transpose(const Tensor& x, Axis first, Axis second) {
  Axes order = Axes::all(x.dim());
  std::swap(order[resolve_axis("transpose", first, x.shape())],
            order[resolve_axis("transpose", second, x.shape())]);
  return x.view(reordered(x.shape(), order), reordered(x.strides(), order));
}

Tensor expand(const Tensor& x, const Shape& wanted) {
  Shape shape = wanted;
  const int added = shape.size() - x.dim();
  for (int axis = 0; added >= 0 && axis < x.dim(); ++axis) {
    if (shape[added + axis] == -1) shape[added + axis] = x.shape()[axis];
  }
  if (!broadcasts_to(x.shape(), shape)) fail("expand", "cannot expand {} to {}", x.shape(), wanted);
  return x.view(shape, broadcast_strides(x, shape));
}

Tensor unsqueeze(const Tensor& x, Axis axis) {
  if (axis < -x.dim() - 1 || axis > x.dim()) {
    fail("unsqueeze", "axis {} is out of range for shape {}", int64_t{axis}, x.shape());
  }
  const auto position = static_cast<int>(axis < 0 ? axis + x.dim() + 1 : int64_t{axis});
  Shape shape = x.shape();
  Strides strides = x.strides();
  strides.insert(position, position == x.dim() ? 1 : shape[position] * strides[position]);
  shape.insert(position, 1);
  return x.view(shape, strides);
}

Tensor slice(const Tensor& x, Axis along, int64_t start, int64_t end, int64_t step) {
  const int axis = resolve_axis("slice", along, x.shape());
  if (step <= 0) fail("slice", "the step must be positive, not {}; flip() reverses an axis", step);
  const int64_t size = x.shape()[axis];
  const auto resolve = [size](int64_t i) {
    return std::clamp<int64_t>(i < 0 ? i + size : i, 0, size);
  };
  const int64_t first = resolve(start);
  const int64_t span = resolve(end) - first;
  Shape shape = x.shape();
  Strides strides = x.strides();
  shape[axis] = span <= 0 ? 0 : 1 + (span - 1) / step;
  if (shape[axis] > 1) strides[axis] *= step;
  return x.view(shape, strides, shape.numel() == 0 ? 0 : first * x.strides()[axis]);
}

Tensor select(const Tensor& x, Axis along, int64_t index) {
  const int axis = resolve_axis("select", along, x.shape());
  const int64_t size = x.shape()[axis];
  if (index < -size || index >= size) {
    fail("select", "index {} is out of range for axis {} of {}", index, axis, x.shape());
  }
  Shape shape = x.shape();
  Strides strides = x.strides();
  const int64_t offset = x.numel() == 0 ? 0 : (index < 0 ? index + size : index) * strides[axis];
  shape.erase(axis);
  strides.erase(axis);
  return x.view(shape, strides, offset);
}

Tensor diagonal(const Tensor& x, int64_t offset, Axis first, Axis second) {
  const Axes axes = resolve_axes("diagonal", {first, second}, x.shape());
  const int64_t rows = x.shape()[axes[0]], columns = x.shape()[axes[1]];
  const int64_t row = -std::clamp<int64_t>(offset, -rows, 0);
  const int64_t column = std::clamp<int64_t>(offset, 0, columns);
  const int64_t down = x.strides()[axes[0]], across = x.strides()[axes[1]];
  Shape shape;
  Strides strides;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (axes.contains(axis)) continue;
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  shape.push_back(std::min(rows - row, columns - column));
  strides.push_back(down + across);
  return x.view(shape, strides, shape.numel() == 0 ? 0 : row * down + column * across);
}

}  // namespace tapegrad::kernels
