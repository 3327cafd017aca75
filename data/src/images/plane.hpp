#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <vector>

namespace tapegrad::data {

/// How old pixels are weighed for a new one. The last two are Pillow's bilinear and bicubic.
enum class Filter { area, triangle, cubic };

/// One channel of an image, to work on.
struct Plane {
  Plane() = default;
  Plane(int64_t height, int64_t width) : height(height), width(width), values(height * width) {}

  float& operator()(int64_t y, int64_t x) { return values[y * width + x]; }
  float operator()(int64_t y, int64_t x) const { return values[y * width + x]; }
  bool contains(int64_t y, int64_t x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  float or_zero(int64_t y, int64_t x) const { return contains(y, x) ? (*this)(y, x) : 0; }
  int64_t longer_side() const { return height > width ? height : width; }

  int64_t height = 0, width = 0;
  std::vector<float> values;
};

/// Averages where it shrinks, and is bilinear where it grows.
Plane resized(const Plane& plane, int64_t height, int64_t width);
/// The same from a tensor [1, height, width], whose range it keeps.
Plane resized(const Tensor& channel, int64_t height, int64_t width, Filter filter = Filter::area);

}  // namespace tapegrad::data
