#include "handwriting/marks.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "handwriting/filters.hpp"

namespace tapegrad::data {
namespace {

// The pixels connected to `start`, also by corners. It clears them in `unvisited`.
std::vector<int64_t> flood(std::vector<uint8_t>& unvisited, int64_t width, int64_t start) {
  const int64_t height = std::ssize(unvisited) / width;
  std::vector<int64_t> pixels{start};
  unvisited[start] = 0;
  for (size_t next = 0; next < pixels.size(); ++next) {
    const int64_t y = pixels[next] / width, x = pixels[next] % width;
    for (int64_t row = std::max<int64_t>(y - 1, 0); row < std::min(y + 2, height); ++row) {
      for (int64_t column = std::max<int64_t>(x - 1, 0); column < std::min(x + 2, width);
           ++column) {
        if (std::exchange(unvisited[row * width + column], 0) != 0)
          pixels.push_back(row * width + column);
      }
    }
  }
  return pixels;
}

// The rise in brightness from a pixel of a mark's outline, going outwards by (dy, dx). It is read
// from the image itself: the estimate of the paper has steps of its own, which fake outlines.
float step_outwards(const InkedImage& image, int64_t y, int64_t x, int64_t dy, int64_t dx,
                    int64_t reach) {
  const Plane& grey = image.grey;
  const auto along = [&](int64_t steps) {
    return grey(std::clamp<int64_t>(y + steps * dy, 0, grey.height - 1),
                std::clamp<int64_t>(x + steps * dx, 0, grey.width - 1));
  };
  float inside = along(0), outside = inside;
  for (int64_t steps = 1; steps <= reach; ++steps) {
    inside = std::min(inside, along(-steps));
    outside = std::max(outside, along(steps));
  }
  return std::max(outside - inside - 2 * image.grain, 0.f);
}

// The steps along the parts of an outline that face one way.
struct Side {
  int64_t dy, dx;
  double length = 0, steps = 0;
};

// A stroke has paper on both sides. A sliver along a shadow's edge has a step on one only.
double weaker_steps(const Side& a, const Side& b) {
  const auto mean = [](const Side& side) { return side.length > 0 ? side.steps / side.length : 1; };
  return std::min(mean(a), mean(b)) * (a.length + b.length);
}

Mark measure(const InkedImage& image, float threshold, std::vector<int64_t> pixels) {
  const Plane& ink = image.ink;
  Mark mark{.pixels = std::move(pixels), .box = {ink.height, ink.width, 0, 0}};
  std::vector<float> values;
  for (const int64_t pixel : mark.pixels) values.push_back(ink.values[pixel]);
  mark.peak = quantile(values, 0.85);

  // An enlarged image has broad marks with soft edges.
  const int64_t reach = 2 + std::clamp<int64_t>(std::llround(std::sqrt(values.size()) / 16),
                                                ink.longer_side() / 150, ink.longer_side() / 50);
  std::array<Side, 4> sides{{{-1, 0}, {1, 0}, {0, -1}, {0, 1}}};
  double framed = 0;
  for (const int64_t pixel : mark.pixels) {
    const int64_t y = pixel / ink.width, x = pixel % ink.width;
    mark.box = mark.box.joined({y, x, y + 1, x + 1});
    for (Side& side : sides) {
      if (ink.or_zero(y + side.dy, x + side.dx) > threshold) continue;
      ++mark.outline;
      if (ink.contains(y + side.dy, x + side.dx)) {
        ++side.length;
        side.steps +=
            std::min(step_outwards(image, y, x, side.dy, side.dx, reach) / mark.peak, 1.f);
      } else {
        ++framed;
      }
    }
  }
  mark.on_frame = framed / mark.outline;
  mark.sharpness = (weaker_steps(sides[0], sides[1]) + weaker_steps(sides[2], sides[3])) /
                   std::max(mark.outline - framed, 1.0);
  return mark;
}

}  // namespace

std::vector<Mark> find_marks(const InkedImage& image, float threshold) {
  const Plane& ink = image.ink;
  std::vector<uint8_t> unvisited(ink.values.size());
  std::ranges::transform(ink.values, unvisited.begin(), [=](float x) { return x > threshold; });
  std::vector<Mark> marks;
  for (int64_t pixel = 0; pixel < std::ssize(unvisited); ++pixel) {
    if (unvisited[pixel] != 0)
      marks.push_back(measure(image, threshold, flood(unvisited, ink.width, pixel)));
  }
  std::ranges::stable_sort(marks, std::greater(), &Mark::weight);
  constexpr size_t most_marks = 500;  // the rest is grain, and grouping costs their number squared
  marks.resize(std::min(marks.size(), most_marks));
  return marks;
}

}  // namespace tapegrad::data
