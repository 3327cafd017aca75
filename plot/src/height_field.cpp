#include "height_field.hpp"

#include <cmath>
#include <limits>
#include <map>

namespace tapegrad::plot {
namespace {
constexpr double sky = std::numeric_limits<double>::infinity();
}

HeightField::HeightField(const Tensor& heights)
    : rows_(heights.size(0) + 2), columns_(heights.size(1) + 2), heights_(rows_ * columns_, sky) {
  const std::vector<double> values = heights.to_vector<double>();
  const size_t width = columns_ - 2;
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) heights_[(i / width + 1) * columns_ + i % width + 1] = values[i];
  }
}

std::vector<double> HeightField::levels(int count) const {
  std::vector<double> sorted = heights_;
  std::erase(sorted, sky);
  std::sort(sorted.begin(), sorted.end());
  std::vector<double> levels;
  for (int ring = count; ring > 0 && !sorted.empty(); --ring) {
    const double area = std::pow(ring / (count + 0.5), 2);
    levels.push_back(sorted[static_cast<size_t>(area * static_cast<double>(sorted.size()))]);
  }
  return levels;
}

Point HeightField::locate(Crossing crossing, double level) const {
  const auto [below, above] = crossing;
  double along = (level - heights_[below]) / (heights_[above] - heights_[below]);
  if (!std::isfinite(heights_[above] - heights_[below])) along = 1;
  const auto coordinate = [along](size_t from, size_t to, size_t size) {
    const double place = std::lerp(static_cast<double>(from), static_cast<double>(to), along);
    return (place - 1) / static_cast<double>(size - 3);
  };
  return {coordinate(below % columns_, above % columns_, columns_),
          coordinate(below / columns_, above / columns_, rows_)};
}

std::vector<std::vector<Point>> HeightField::contours(double level) const {
  // Going round a cell, each way out of the low ground leads to the next way in. That side is a
  // way out of the neighbouring cell, so the links form loops.
  std::map<Crossing, Crossing> links;
  for (size_t cell = 0; cell + columns_ + 1 < heights_.size(); ++cell) {
    const std::array corners{cell, cell + 1, cell + columns_ + 1, cell + columns_};
    const auto corner = [&](int i) { return corners[i % 4]; };
    const auto is_low = [&](int i) { return heights_[corner(i)] < level; };
    for (int out = 0; out < 4; ++out) {
      if (!is_low(out) || is_low(out + 1)) continue;
      int in = out + 2;
      while (!is_low(in)) ++in;
      links[{corner(out), corner(out + 1)}] = {corner(in), corner(in - 1)};
    }
  }
  std::vector<std::vector<Point>> loops;
  while (!links.empty()) {
    std::vector<Point>& loop = loops.emplace_back();
    for (auto link = links.extract(links.begin()); link; link = links.extract(link.mapped())) {
      loop.push_back(locate(link.key(), level));
    }
  }
  return loops;
}

}  // namespace tapegrad::plot
