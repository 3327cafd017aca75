#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace tapegrad::cpu {

/// The four control points of a uniform cubic B-spline that bear on one pixel.
struct SplineTaps {
  int64_t first;
  std::array<float, 4> weights;
};

/// The taps of each pixel along an axis, whose ends lie at the second and the last but one point.
inline std::vector<SplineTaps> spline_axis(int64_t pixels, int64_t points) {
  const int64_t cells = points - 3;
  const float step = pixels > 1 ? static_cast<float>(cells) / static_cast<float>(pixels - 1) : 0;
  constexpr float sixth = 1.f / 6;
  std::vector<SplineTaps> axis(pixels);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const float place = static_cast<float>(pixel) * step;
    const int64_t cell = std::min(static_cast<int64_t>(place), cells - 1);
    const float t = place - static_cast<float>(cell), s = 1 - t;
    axis[pixel] = {cell,
                   {s * s * s * sixth, (t * t * (3 * t - 6) + 4) * sixth,
                    (s * s * (3 * s - 6) + 4) * sixth, t * t * t * sixth}};
  }
  return axis;
}

}  // namespace tapegrad::cpu
