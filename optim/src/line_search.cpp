#include "line_search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace tapegrad::optim {
namespace {

constexpr double least_decrease = 1e-4;  // as a share of what the first slope promises
constexpr double most_slope = 0.9;       // as a share of the first slope
constexpr double rounding = 1e-6;        // as a share of the first value

bool is_finite(const LinePoint& point) {
  return std::isfinite(point.value) && std::isfinite(point.slope);
}

// Where the cubic through two points has its minimum: 0 at `a`, 1 at `b`, and NaN if it has none.
double cubic_minimum(const LinePoint& a, const LinePoint& b) {
  const double width = b.length - a.length;
  const double slope_a = a.slope * width, slope_b = b.slope * width;
  const double bend = slope_a + slope_b - 3 * (b.value - a.value);
  const double root = std::sqrt(bend * bend - slope_a * slope_b);
  return 1 - (slope_b + root - bend) / (slope_b - slope_a + 2 * root);
}

// Keeping away from both ends makes the bracket shrink whatever the cubic says.
double length_between(const LinePoint& best, const LinePoint& limit) {
  const double guess = is_finite(limit) ? cubic_minimum(best, limit) : 0;
  return std::lerp(best.length, limit.length,
                   std::isnan(guess) ? 0.5 : std::clamp(guess, 0.1, 0.9));
}

}  // namespace

LinePoint search_line(const std::function<LinePoint(double length)>& evaluate,
                      const LinePoint& start, double first_length, int64_t max_evaluations) {
  LinePoint best = start;
  std::optional<LinePoint> limit;  // once known, an acceptable point lies between it and `best`
  double length = first_length;
  for (int64_t i = 0; i < max_evaluations && length != best.length; ++i) {
    const LinePoint trial = evaluate(length);
    const bool is_clearly_lower =
        is_finite(trial) && trial.value <= start.value + least_decrease * length * start.slope;
    const bool is_flatter = std::abs(trial.slope) <= -most_slope * start.slope;
    // Where rounding hides the change in value, the slope still tells how far the trial went.
    if (std::abs(trial.value - start.value) <= rounding * std::abs(start.value)) {
      if (is_flatter && trial.value <= best.value) return trial;
      if (!is_flatter && trial.slope < 0 && !limit) {
        length *= 16;
        continue;
      }
    }
    if (!is_clearly_lower || trial.value > best.value) {
      limit = trial;
    } else {
      if (is_flatter) return trial;
      const bool has_passed_minimum = trial.slope * (trial.length - best.length) > 0;
      if (has_passed_minimum) limit = best;
      best = trial;
    }
    length = limit ? length_between(best, *limit) : 4 * length;
  }
  return best;
}

}  // namespace tapegrad::optim
