#include "polyline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tapegrad::plot {
namespace {

constexpr double tolerance = 1.0 / 3;
/// The method is quadratic on a zigzag, so it works on pieces of a long line.
constexpr size_t longest_piece = 512;

/// How far `points[i]` is from the chord between the ends of `points`.
double deviation(std::span<const Point> points, size_t i, Preserve preserve) {
  const Point chord{points.back().x - points[0].x, points.back().y - points[0].y};
  const Point offset{points[i].x - points[0].x, points[i].y - points[0].y};
  const double length_squared = chord.x * chord.x + chord.y * chord.y;
  double along = static_cast<double>(i) / static_cast<double>(points.size() - 1);
  if (preserve == Preserve::shape && length_squared > 0) {
    along = std::clamp((offset.x * chord.x + offset.y * chord.y) / length_squared, 0.0, 1.0);
  }
  return std::hypot(offset.x - along * chord.x, offset.y - along * chord.y);
}

/// Appends what is kept of `points`, after the first.
void simplify_into(SimplifiedLine& line, std::span<const Point> points, Preserve preserve) {
  size_t farthest = 0;
  double worst = tolerance;
  for (size_t i = 1; i + 1 < points.size(); ++i) {
    if (const double distance = deviation(points, i, preserve); distance > worst) {
      farthest = i;
      worst = distance;
    }
  }
  if (farthest == 0) {
    line.points.push_back(points.back());
    line.steps.push_back(points.size() - 1);
    return;
  }
  simplify_into(line, points.first(farthest + 1), preserve);
  simplify_into(line, points.subspan(farthest), preserve);
}

}  // namespace

std::string path_data(std::span<const Point> points) {
  std::string data;
  Point pen;  // in whole tenths, so that rounding errors do not add up
  for (size_t i = 0; i < points.size(); ++i) {
    const Point next{std::round(points[i].x * 10), std::round(points[i].y * 10)};
    const char before = i == 0 ? 'M' : i == 1 ? 'l' : ' ';
    data += fmt::format("{}{} {}", before, (next.x - pen.x) / 10, (next.y - pen.y) / 10);
    pen = next;
  }
  return points.size() == 1 ? data + "h0" : data;  // a round cap then draws a dot
}

SimplifiedLine simplified(std::span<const Point> points, Preserve preserve) {
  SimplifiedLine line;
  if (!points.empty()) line.points.push_back(points[0]);
  for (size_t first = 0; first + 1 < points.size(); first += longest_piece) {
    const size_t count = std::min(longest_piece + 1, points.size() - first);
    simplify_into(line, points.subspan(first, count), preserve);
  }
  return line;
}

}  // namespace tapegrad::plot
