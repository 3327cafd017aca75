#pragma once

#include <cstdint>
#include <functional>

namespace tapegrad::optim {

/// A function of one variable, and its derivative, at `length` along a line.
struct LinePoint {
  double length = 0;
  double value = 0;
  double slope = 0;
};

/// Looks beyond `start`, whose slope is negative, for a point that meets the strong Wolfe
/// conditions: clearly lower, and flatter. Failing that it returns the lowest point that is clearly
/// lower, or `start`. A point that is not finite counts as too far.
LinePoint search_line(const std::function<LinePoint(double length)>& evaluate,
                      const LinePoint& start, double first_length, int64_t max_evaluations);

}  // namespace tapegrad::optim
