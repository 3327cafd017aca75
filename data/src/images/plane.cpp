#include "images/plane.hpp"

#include <algorithm>
#include <cmath>

namespace tapegrad::data {
namespace {

// The old pixels that make one new pixel.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

// Each new pixel averages a window one old pixel wide at the least, which is bilinear.
std::vector<Taps> taps_along(int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double half = std::max(step, 1.0) / 2;
  std::vector<Taps> axis;
  for (int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    const double begin = std::max(centre - half, 0.0);
    const double end = std::min(centre + half, static_cast<double>(from));
    Taps& taps = axis.emplace_back(Taps{static_cast<int64_t>(begin), {}});
    for (double pixel = std::floor(begin); pixel < end; ++pixel) {
      const double overlap = std::min(pixel + 1, end) - std::max(pixel, begin);
      taps.weights.push_back(static_cast<float>(overlap / (end - begin)));
    }
  }
  return axis;
}

template <class Pixel>
Plane resample(std::span<const Pixel> pixels, int64_t from_width, int64_t height, int64_t width) {
  const std::vector<Taps> down = taps_along(std::ssize(pixels) / from_width, height);
  const std::vector<Taps> across = taps_along(from_width, width);
  Plane result(height, width);
  std::vector<float> row(from_width);
  for (int64_t y = 0; y < height; ++y) {
    std::ranges::fill(row, 0);
    const Pixel* from = &pixels[down[y].first * from_width];
    for (const float weight : down[y].weights) {
      for (int64_t x = 0; x < from_width; ++x) row[x] += weight * static_cast<float>(from[x]);
      from += from_width;
    }
    for (int64_t x = 0; x < width; ++x) {
      const float* value = &row[across[x].first];
      for (const float weight : across[x].weights) result(y, x) += weight * *value++;
    }
  }
  return result;
}

}  // namespace

Plane resized(const Plane& plane, int64_t height, int64_t width) {
  return resample<float>(plane.values, plane.width, height, width);
}

Plane resized(std::span<const uint8_t> pixels, int64_t from_width, int64_t height, int64_t width) {
  return resample(pixels, from_width, height, width);
}

}  // namespace tapegrad::data
