#pragma once

#include <span>
#include <string>
#include <vector>

namespace tapegrad::plot {

/// In pixels, from the top left of a figure.
struct Point {
  double x = 0;
  double y = 0;
};

/// SVG path data for a line through `points`, to a tenth of a pixel: a start, then differences.
std::string path_data(std::span<const Point> points);

/// What dropping points from a line must leave as it was, to within a third of a pixel.
enum class Preserve {
  shape,
  timing,  ///< also where a mover is at each step, if it keeps its pace between the points kept
};

struct SimplifiedLine {
  std::vector<Point> points;
  std::vector<size_t> steps;  ///< from each point to the next, in points of the original
};

/// Ramer, Douglas and Peucker's method.
SimplifiedLine simplified(std::span<const Point> points, Preserve preserve);

}  // namespace tapegrad::plot
