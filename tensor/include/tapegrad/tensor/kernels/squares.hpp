#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Sums of squares of f32 and f64 values, for norms and variances. They stay accurate where plain
// squares would overflow or underflow, or where the mean dwarfs the spread.
namespace tapegrad::kernels {

/// (x - origin) / unit lies within [-1, 1]. Both broadcast to x, and are constant along `axes`.
struct Rescaling {
  Tensor origin, unit;
};

/// The origin is 0 unless `centers`. The unit is finite, positive and at least `least_unit`.
Rescaling rescaling(const Tensor& x, const Axes& axes, bool centers, double least_unit = 0);

struct SumOfSquares {
  Tensor sum;           ///< of the rescaled values, with the reduced axes kept
  Rescaling rescaling;  ///< undefined for ordinary values, which need none
};

/// Σ x², or Σ (x - mean)² if `centers`.
SumOfSquares sum_of_squares(const Tensor& x, const Axes& axes, bool centers);

}  // namespace tapegrad::kernels
