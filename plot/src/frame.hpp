#pragma once

#include "canvas.hpp"
#include "ruler.hpp"

namespace tapegrad::plot {

/// Throws from `op` unless `series` has an x for each y, or none.
void check_lengths(std::string_view op, const Series& series);
inline double x_of(const Series& series, size_t i) {
  return series.x.empty() ? static_cast<double>(i + 1) : series.x[i];
}

/// Two rulers drawn on a canvas, which turn values into pixels.
class Frame {
 public:
  /// Takes `height` pixels of the canvas, and draws the grid and its labels there.
  Frame(Canvas& canvas, double height, Ruler x, Ruler y);

  /// The area inside the labels.
  const Box& box() const { return box_; }
  /// Nothing if a ruler cannot show its value.
  std::optional<Point> locate(double x, double y) const;
  double pixel_y(double y) const { return box_.bottom() - y_.fraction(y) * box_.height; }

 private:
  void draw_x(Canvas& canvas) const;

  Ruler x_;
  Ruler y_;
  Box box_;
};

}  // namespace tapegrad::plot
