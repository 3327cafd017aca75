#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/rearrange.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/arguments.hpp"
#include "ops/on_diagonal.hpp"

namespace tapegrad {
namespace {

using kernels::Triangle;

struct Margins {
  int64_t before, after;
};

Margins margins_of(const Shape& widths, int axis, int rank) {
  const int pair = 2 * (rank - 1 - axis);
  return pair < widths.size() ? Margins{widths[pair], widths[pair + 1]} : Margins{0, 0};
}

// `x` without the margins of negative width.
Tensor cropped(const Tensor& x, const Shape& widths) {
  Tensor result = x;
  for (int axis = 0; axis < x.dim(); ++axis) {
    const auto [before, after] = margins_of(widths, axis, x.dim());
    if (before >= 0 && after >= 0) continue;
    const int64_t start = -std::min<int64_t>(before, 0);
    const int64_t end = x.shape()[axis] + std::min<int64_t>(after, 0);
    if (end < start) fail("pad", "widths {} crop more than there is of {}", widths, x.shape());
    result = slice(result, axis, start, end);
  }
  return result;
}

Tensor pad_constant(const Tensor& input, const Shape& widths, Scalar value) {
  const Tensor x = cropped(input, widths);
  Shape shape = x.shape(), undone = widths;
  for (int64_t& width : undone) width = -std::max<int64_t>(width, 0);
  for (int i = 0; i < widths.size(); ++i) shape[x.dim() - 1 - i / 2] -= undone[i];
  const auto inside = [undone](const Tensor& padded) { return cropped(padded, undone); };
  const auto inside_view = [&](const Tensor& padded) {
    int64_t offset = 0;
    for (int axis = 0; axis < x.dim(); ++axis)
      offset -= margins_of(undone, axis, x.dim()).before * padded.strides()[axis];
    return padded.view(x.shape(), padded.strides(), x.numel() == 0 ? 0 : offset);
  };
  return record({"pad", {{"widths", widths}, {"value", value.as<double>()}}},
                kernels::replace("pad", constant(shape, value, x.dtype()), x, inside_view),
                wrt(x, inside));
}

// Which of `size` entries shows at `position`, which may lie outside them.
int64_t entry_at(int64_t position, int64_t size, PadMode mode) {
  if (mode == PadMode::replicate) return std::clamp<int64_t>(position, 0, size - 1);
  if (mode == PadMode::circular) return (position + size) % size;
  return position < size ? std::abs(position) : 2 * (size - 1) - position;
}

Tensor pad_from_within(const Tensor& x, const Shape& widths, PadMode mode) {
  // As in PyTorch, only what a crop leaves wraps around, while the other modes see all of x.
  const bool crops_first = mode == PadMode::circular;
  Tensor result = crops_first ? cropped(x, widths) : x;
  for (int axis = x.dim() - 1; axis >= 0; --axis) {
    auto [before, after] = margins_of(widths, axis, x.dim());
    if (crops_first) {
      before = std::max<int64_t>(before, 0);
      after = std::max<int64_t>(after, 0);
    }
    if (before == 0 && after == 0) continue;
    const int64_t size = result.shape()[axis], length = size + before + after;
    const int64_t widest = mode == PadMode::replicate  ? INT64_MAX
                           : mode == PadMode::circular ? size
                                                       : size - 1;
    if (size == 0 || length < 0 || std::max(before, after) > widest) {
      fail("pad", "axis {} of {} is too short for widths {} in this mode", axis, x.shape(), widths);
    }
    const Tensor entries = Tensor::uninitialized({length}, DType::i64);
    int64_t position = -before;
    for (int64_t& entry : entries.mutable_data<int64_t>()) entry = entry_at(position++, size, mode);
    result = index_select(result, axis, entries);
  }
  return result;
}

Tensor triangle(Triangle kept, const Tensor& x, int64_t diagonal) {
  return record({kept == Triangle::lower ? "tril" : "triu", {{"diagonal", diagonal}}},
                kernels::keep_triangle(kept, x, diagonal),
                wrt(x, [=](const Tensor& g) { return triangle(kept, g, diagonal); }));
}

Tensor roll_along(const Tensor& x, int64_t shift, int axis) {
  const int64_t size = x.shape()[axis];
  const int64_t forward = size == 0 ? 0 : shift % size;
  const std::array pieces{kernels::slice(x, axis, -forward, to_the_end),
                          kernels::slice(x, axis, 0, -forward)};
  return record({"roll", {{"shift", forward}, {"axis", axis}}}, kernels::cat(pieces, axis),
                wrt(x, [=](const Tensor& g) { return roll_along(g, -forward, axis); }));
}

}  // namespace

Tensor slice_scatter(const Tensor& x, const Tensor& source, Axis axis, Integer start, Integer end,
                     Integer step) {
  const auto region = [&](const Tensor& whole) {
    return kernels::slice(whole, axis, start, end, step);
  };
  return record({"slice_scatter", {{"axis", axis}, {"start", start}, {"end", end}, {"step", step}}},
                kernels::replace("slice_scatter", x, source, region),
                wrt(x,
                    [=, shape = source.shape()](const Tensor& g) {
                      return slice_scatter(g, constant(shape, 0, g.dtype()), axis, start, end,
                                           step);
                    }),
                wrt(source, [=](const Tensor& g) { return slice(g, axis, start, end, step); }));
}

Tensor select_scatter(const Tensor& x, const Tensor& source, Axis axis, Integer index) {
  const auto region = [&](const Tensor& whole) { return kernels::select(whole, axis, index); };
  return record({"select_scatter", {{"axis", axis}, {"index", index}}},
                kernels::replace("select_scatter", x, source, region),
                wrt(x,
                    [=, shape = source.shape()](const Tensor& g) {
                      return select_scatter(g, constant(shape, 0, g.dtype()), axis, index);
                    }),
                wrt(source, [=](const Tensor& g) { return select(g, axis, index); }));
}

Tensor pad(const Tensor& x, const Shape& widths, const PadOptions& options) {
  if (widths.size() % 2 != 0 || widths.size() > 2 * x.dim()) {
    fail("pad", "widths {} must be pairs, at most one for each axis of {}", widths, x.shape());
  }
  constexpr int64_t widest = int64_t{1} << 48;  // beyond any memory, and sums cannot overflow
  if (std::ranges::any_of(widths,
                          [](int64_t width) { return width < -widest || width > widest; })) {
    fail("pad", "widths {} are too large", widths);
  }
  return options.mode == PadMode::constant ? pad_constant(x, widths, options.value)
                                           : pad_from_within(x, widths, options.mode);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  return record({"flip", {{"axes", axes}}}, kernels::flip(x, axes_of("flip", axes, x)),
                wrt(x, [axes](const Tensor& g) { return flip(g, axes); }));
}

Tensor roll(const Tensor& x, const Axes& shifts, const Axes& axes) {
  if (axes.empty() && shifts.size() == 1)
    return reshape(roll_along(flatten(x), shifts[0], 0), x.shape());
  if (shifts.empty() || shifts.size() != axes.size())
    fail("roll", "shifts {} must be one for each of the axes {}", Shape(shifts), Shape(axes));
  Tensor result = x;
  for (int i = 0; i < axes.size(); ++i)
    result = roll_along(result, shifts[i], resolve_axis("roll", axes[i], x.shape()));
  return result;
}

Tensor on_diagonal(const Shape& shape, const Tensor& values, int64_t offset, Axis first,
                   Axis second) {
  const auto region = [&](const Tensor& whole) {
    return kernels::diagonal(whole, offset, first, second);
  };
  return record({"diag", {{"offset", offset}, {"first", first}, {"second", second}}},
                kernels::replace("diag", constant(shape, 0, values.dtype()), values, region),
                wrt(values, [=](const Tensor& g) { return diagonal(g, offset, first, second); }));
}

Tensor diag(const Tensor& x, Integer offset) {
  if (x.dim() == 2) return clone(diagonal(x, offset));
  if (x.dim() != 1) fail("diag", "input {} must be a vector or a matrix", x.shape());
  if (offset < -INT32_MAX || offset > INT32_MAX)
    fail("diag", "diagonal {} is too far out", int64_t{offset});
  const int64_t size = x.numel() + std::abs(int64_t{offset});
  return on_diagonal({size, size}, x, offset, 0, 1);
}

Tensor tril(const Tensor& x, Integer diagonal) { return triangle(Triangle::lower, x, diagonal); }
Tensor triu(const Tensor& x, Integer diagonal) { return triangle(Triangle::upper, x, diagonal); }

}  // namespace tapegrad
