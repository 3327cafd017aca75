#pragma once

#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/scalar.hpp>

#include <optional>

// Copies with elements moved, added or replaced.
namespace tapegrad {

/// `x` with `slice(x, axis, start, end, step)` replaced by `source`, which has that shape.
Tensor slice_scatter(const Tensor& x, const Tensor& source, Axis axis = 0, Integer start = 0,
                     Integer end = to_the_end, Integer step = 1);
/// `x` with `select(x, axis, index)` replaced by `source`, which has that shape.
Tensor select_scatter(const Tensor& x, const Tensor& source, Axis axis, Integer index);

enum class PadMode { constant, reflect, replicate, circular };

struct PadOptions {
  PadMode mode = PadMode::constant;
  Scalar value = 0;  ///< for the constant mode
};

/// `widths` are pairs, before and after, from the last axis backwards: {left, right, top, bottom}.
/// A negative width crops.
Tensor pad(const Tensor& x, const Shape& widths, const PadOptions& options = {});

Tensor flip(const Tensor& x, const Axes& axes);
/// Moves entries along each axis by its shift; those that pass the end come back at the start.
/// Without axes, it moves the elements in row-major order.
Tensor roll(const Tensor& x, const Axes& shifts, const Axes& axes = {});

/// Copies of all of `x`, `counts[i]` along axis i. Counts beyond its axes add leading ones.
Tensor repeat(const Tensor& x, const Shape& counts);
/// The same, but it also takes fewer counts than axes, and applies them to the last ones.
Tensor tile(const Tensor& x, const Shape& counts);
/// Each entry along `axis`, or each element of the flattened `x`, `count` times in a row.
Tensor repeat_interleave(const Tensor& x, Integer count, std::optional<Axis> axis = {});
/// The same with one i64 count for each entry.
Tensor repeat_interleave(const Tensor& x, const Tensor& counts, std::optional<Axis> axis = {});
/// Each position i, `counts[i]` times in a row.
Tensor repeat_interleave(const Tensor& counts);

/// Views that expand each vector over the grid of all of them, the i-th along axis i. With the
/// indexing "xy", the first two axes change places.
std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing = "ij");

/// A square matrix with the vector `x` on a diagonal, or a copy of a diagonal of the matrix `x`.
Tensor diag(const Tensor& x, Integer diagonal = 0);

/// Zeroes what lies above (`tril`) or below (`triu`) a diagonal of the last two axes. Diagonal 0 is
/// the main one, and positive ones lie above it.
Tensor tril(const Tensor& x, Integer diagonal = 0);
Tensor triu(const Tensor& x, Integer diagonal = 0);

}  // namespace tapegrad
