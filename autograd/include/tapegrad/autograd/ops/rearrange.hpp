#pragma once

#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/scalar.hpp>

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

/// Zeroes what lies above (`tril`) or below (`triu`) a diagonal of the last two axes. Diagonal 0 is
/// the main one, and positive ones lie above it.
Tensor tril(const Tensor& x, Integer diagonal = 0);
Tensor triu(const Tensor& x, Integer diagonal = 0);

}  // namespace tapegrad
