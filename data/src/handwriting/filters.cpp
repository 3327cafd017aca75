#include "handwriting/filters.hpp"

#include <algorithm>
#include <numbers>

namespace tapegrad::data {
namespace {

// Replaces each pixel by `combine` of it and the two `step` away, or those at the edge if nearer:
// first down, then across.
template <class Combine>
void combine_neighbours(Plane& plane, Plane& scratch, int64_t step, const Combine& combine) {
  const int64_t height = plane.height, width = plane.width;
  for (int64_t y = 0; y < height; ++y) {
    const float *above = &plane(std::max<int64_t>(y - step, 0), 0), *row = &plane(y, 0),
                *below = &plane(std::min(y + step, height - 1), 0);
    float* out = &scratch(y, 0);
    for (int64_t x = 0; x < width; ++x) out[x] = combine(above[x], row[x], below[x]);
  }
  step = std::min(step, width);
  std::vector<float> row(width + 2 * step);
  for (int64_t y = 0; y < height; ++y) {
    std::fill_n(row.begin(), step, scratch(y, 0));
    std::copy_n(&scratch(y, 0), width, row.begin() + step);
    std::fill_n(row.end() - step, step, scratch(y, width - 1));
    float* out = &plane(y, 0);
    for (int64_t x = 0; x < width; ++x) out[x] = combine(row[x], row[x + step], row[x + 2 * step]);
  }
}

// One pass of a chamfer transform, from the top left.
void spread_distances(Plane& distance) {
  constexpr float diagonal = std::numbers::sqrt2_v<float>;
  for (int64_t y = 0; y < distance.height; ++y) {
    for (int64_t x = 0; x < distance.width; ++x) {
      float& here = distance(y, x);
      if (x > 0) here = std::min(here, distance(y, x - 1) + 1);
      if (y == 0) continue;
      here = std::min(here, distance(y - 1, x) + 1);
      if (x > 0) here = std::min(here, distance(y - 1, x - 1) + diagonal);
      if (x + 1 < distance.width) here = std::min(here, distance(y - 1, x + 1) + diagonal);
    }
  }
}

}  // namespace

Plane negated(Plane plane) {
  for (float& value : plane.values) value = 1 - value;
  return plane;
}

Plane transposed(const Plane& plane) {
  Plane result(plane.width, plane.height);
  for (int64_t y = 0; y < plane.height; ++y) {
    for (int64_t x = 0; x < plane.width; ++x) result(x, y) = plane(y, x);
  }
  return result;
}

Plane blurred(const Plane& plane) {
  Plane result = plane, scratch = plane;
  combine_neighbours(result, scratch, 1,
                     [](float a, float b, float c) { return (a + 2 * b + c) / 4; });
  return result;
}

Plane local_maximum(Plane plane, int64_t radius) {
  Plane scratch(plane.height, plane.width);
  for (int64_t reached = 0; reached < radius;) {  // each round triples the reach
    const int64_t step = std::min(2 * reached + 1, radius - reached);
    combine_neighbours(plane, scratch, step,
                       [](float a, float b, float c) { return std::max(a, std::max(b, c)); });
    reached += step;
  }
  return plane;
}

Plane without_dark_marks(const Plane& plane, int64_t radius) {
  return negated(local_maximum(negated(local_maximum(plane, radius)), radius));
}

Plane distance_to(const Plane& mask) {
  Plane distance = mask;
  const auto far = static_cast<float>(mask.height + mask.width);
  for (float& value : distance.values) value = value > 0.5f ? 0 : far;
  for (int pass = 0; pass < 2; ++pass) {
    spread_distances(distance);
    std::ranges::reverse(distance.values);
  }
  return distance;
}

float quantile(std::span<const float> values, double share) {
  constexpr size_t enough = 10'000;
  const size_t step = values.size() / enough | 1;
  std::vector<float> sample;
  for (size_t i = 0; i < values.size(); i += step) sample.push_back(values[i]);
  const auto place =
      sample.begin() + static_cast<int64_t>(share * static_cast<double>(sample.size() - 1));
  std::ranges::nth_element(sample, place);
  return *place;
}

}  // namespace tapegrad::data
