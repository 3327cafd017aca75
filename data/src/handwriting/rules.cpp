#include "handwriting/rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "handwriting/filters.hpp"

namespace tapegrad::data {
namespace {

constexpr double steepest = 0.18;
constexpr int64_t probes = 40, most_misses = 3;
constexpr float faintest = 0.025f;
constexpr float hidden = -1;  // in place of a mark, where a broad stroke could cover a line

struct Line {
  int64_t left, right;  // its rows at either side of the image
  int64_t row_at(int64_t x, int64_t width) const {
    return left + ((right - left) * x * 2 + (right < left ? -width : width)) / (2 * width);
  }
};

// How dark a line is along the part of it that can be seen; 0 if it has gaps or that is short.
float darkness_along(const Plane& marks, Line line, float threshold) {
  std::array<float, probes> found{};
  int64_t count = 0, misses = 0;
  for (int64_t i = 0; i < probes; ++i) {
    const int64_t x =
        (i * 17 % probes) * (marks.width - 1) / (probes - 1);  // far apart, to fail early
    const int64_t y = line.row_at(x, marks.width);
    if (!marks.contains(y, x) || marks(y, x) == hidden) continue;
    found[count++] = marks(y, x);
    misses += marks(y, x) < threshold ? 1 : 0;
    if (misses > most_misses) return 0;
  }
  if (count < probes / 2 || count - 3 * misses < probes * 2 / 5) return 0;
  return quantile(std::span(found).first(count), 0.5);
}

// The darkness of the line through each pixel, or 0.
Plane trace_lines(const Plane& marks, const Plane& ink) {
  const float threshold = faintest + 3 * quantile(marks.values, 0.35);
  Plane tolerant = local_maximum(marks, 1 + marks.width / 500);
  for (size_t i = 0; i < ink.values.size(); ++i) {
    if (tolerant.values[i] < threshold && ink.values[i] > 3 * threshold)
      tolerant.values[i] = hidden;
  }
  const auto rise = static_cast<int64_t>(steepest * static_cast<double>(marks.width));
  const int64_t step = 1 + marks.width / 400;
  // No more than real paper has: an image of fine texture would take long, to no end.
  int64_t lines_left = 20'000;
  Plane lines(marks.height, marks.width);
  for (int64_t left = -rise / 3; left < marks.height + rise / 3; ++left) {
    for (int64_t right = left - rise; right <= left + rise; right += step) {
      const Line line{left, right};
      const float darkness = darkness_along(tolerant, line, threshold);
      if (darkness == 0) continue;
      if (--lines_left == 0) return {marks.height, marks.width};
      for (int64_t x = 0; x < marks.width; ++x) {
        const int64_t y = line.row_at(x, marks.width);
        if (y >= 0 && y < marks.height) lines(y, x) = std::max(lines(y, x), darkness);
      }
    }
  }
  return lines;
}

// Paints out rows `top` to `bottom` of one column, but for ink that is darker than the line, or
// that goes on at both sides of it.
void erase_crossing(Plane& grey, const Plane& marks, const Plane& lines, const Plane& ink,
                    int64_t x, int64_t top, int64_t bottom) {
  float above = 0, below = 0;
  for (int64_t near = x - (bottom - top) / 2; near <= x + (bottom - top) / 2; ++near) {
    if (lines.or_zero(top - 1, near) == 0) above = std::max(above, ink.or_zero(top - 1, near));
    if (lines.or_zero(bottom, near) == 0) below = std::max(below, ink.or_zero(bottom, near));
  }
  for (int64_t y = top; y < bottom; ++y) {
    const float mark = marks(y, x);
    const bool darker_than_line = mark > 1.8f * lines(y, x);
    if (!darker_than_line) grey(y, x) += mark - std::min({mark, above, below});
  }
}

Plane depth_of_marks(const Plane& grey, int64_t radius) {
  Plane marks = without_dark_marks(grey, radius);
  for (size_t i = 0; i < marks.values.size(); ++i) marks.values[i] -= grey.values[i];
  return marks;
}

void erase_dark_level_lines(Plane& grey) {
  const Plane marks = depth_of_marks(grey, 2 + grey.longer_side() / 100);
  const Plane ink = depth_of_marks(grey, grey.longer_side() / 12);
  const Plane lines = trace_lines(marks, ink);
  if (std::ranges::max(lines.values) == 0) return;
  for (int64_t x = 0; x < grey.width; ++x) {
    for (int64_t top = 0, bottom = 0; top < grey.height; top = bottom + 1) {
      for (bottom = top; lines.or_zero(bottom, x) > 0;) ++bottom;
      if (bottom > top) erase_crossing(grey, marks, lines, ink, x, top, bottom);
    }
  }
}

}  // namespace

Plane without_rules(Plane grey) {
  // In a small image, or a narrow one cut close around a 1, such a line is the digit's own.
  constexpr int64_t shortest = 64;
  const bool level = grey.width >= shortest;
  const bool upright = grey.height >= shortest && grey.width * 2 > grey.height;
  for (int polarity = 0; polarity < 2; ++polarity) {
    if (level) erase_dark_level_lines(grey);
    if (upright) {
      grey = transposed(grey);
      erase_dark_level_lines(grey);
      grey = transposed(grey);
    }
    grey = negated(std::move(grey));
  }
  return grey;
}

}  // namespace tapegrad::data
