#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include "polyline.hpp"

namespace tapegrad::plot {

/// Heights on a grid, in a border that is higher than any level, so that every contour closes.
class HeightField {
 public:
  /// `heights` is [rows, columns]; NaN counts as higher than anything.
  explicit HeightField(const Tensor& heights);

  /// Descending levels that would cut a round bowl into `count` evenly spaced rings. Chosen by
  /// rank, they show the floor of a valley however steep its walls.
  std::vector<double> levels(int count) const;
  /// The loops around all that is below `level`, by marching squares. Points run from (0, 0) at
  /// the first height to (1, 1) at the last.
  std::vector<std::vector<Point>> contours(double level) const;

 private:
  /// Two neighbouring places in `heights_`: the first below a level, the second not.
  using Crossing = std::pair<size_t, size_t>;
  Point locate(Crossing crossing, double level) const;

  size_t rows_;
  size_t columns_;
  std::vector<double> heights_;
};

}  // namespace tapegrad::plot
