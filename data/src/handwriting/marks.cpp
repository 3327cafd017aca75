#include "handwriting/marks.hpp"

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

Mark measure(const Plane& ink, float threshold, std::vector<int64_t> pixels) {
  Mark mark{.pixels = std::move(pixels), .box = {ink.height, ink.width, 0, 0}};
  std::vector<float> values;
  double outline = 0;
  for (const int64_t pixel : mark.pixels) {
    const int64_t y = pixel / ink.width, x = pixel % ink.width;
    const float value = values.emplace_back(ink(y, x));
    mark.box = mark.box.joined({y, x, y + 1, x + 1});
    mark.mass += value;
    for (const float beside : {ink.or_zero(y - 1, x), ink.or_zero(y + 1, x), ink.or_zero(y, x - 1),
                               ink.or_zero(y, x + 1)}) {
      const bool outside = beside <= threshold;
      outline += outside ? 1 : 0;
      mark.edge += std::max(value - beside, 0.f);
    }
    mark.on_frame += (y == 0) + (x == 0) + (y == ink.height - 1) + (x == ink.width - 1);
  }
  mark.on_frame /= outline;
  mark.peak = quantile(values, 0.85);
  // Grain inside a broad patch is no edge.
  mark.edge = std::min(mark.edge, outline * mark.peak);
  return mark;
}

}  // namespace

std::vector<Mark> find_marks(const Plane& ink, float threshold) {
  std::vector<uint8_t> unvisited(ink.values.size());
  std::ranges::transform(ink.values, unvisited.begin(), [=](float x) { return x > threshold; });
  std::vector<Mark> marks;
  for (int64_t pixel = 0; pixel < std::ssize(unvisited); ++pixel) {
    if (unvisited[pixel] != 0)
      marks.push_back(measure(ink, threshold, flood(unvisited, ink.width, pixel)));
  }
  std::ranges::stable_sort(marks, std::greater(), &Mark::weight);
  constexpr size_t most_marks = 500;  // the rest is grain, and grouping costs their number squared
  marks.resize(std::min(marks.size(), most_marks));
  return marks;
}

}  // namespace tapegrad::data
