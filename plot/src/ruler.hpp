#pragma once

#include <tapegrad/plot/charts.hpp>

#include <limits>

namespace tapegrad::plot {

struct Tick {
  double fraction = 0;  ///< of the way along the axis
  std::string label;
};

/// One axis: which values it spans, and where the round ones lie.
class Ruler {
 public:
  /// Throws from `op` if the ends in `options` make no axis.
  Ruler(std::string_view op, const AxisOptions& options, std::string label = {});

  /// False of NaN, infinity, and zero or less on a log axis.
  bool can_show(double value) const;
  /// Moves the ends that the options leave free so that they take in `value`.
  void include(double value);

  /// 0 at the low end, 1 at the high end.
  double fraction(double value) const;
  /// At most `most` round values, give or take one.
  std::vector<Tick> ticks(double most) const;
  const std::string& label() const { return label_; }

 private:
  /// Positions are values, or their logarithms on a log axis.
  double position(double value) const;
  /// Whether there is room between two positions for ticks that differ.
  bool distinct(double low, double high) const;
  std::pair<double, double> ends() const;

  AxisOptions options_;
  std::string label_;
  double least_ = std::numeric_limits<double>::infinity();
  double greatest_ = -std::numeric_limits<double>::infinity();
};

}  // namespace tapegrad::plot
