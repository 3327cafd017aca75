#include "images/plane.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/pool.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <algorithm>
#include <cmath>

namespace tapegrad::data {
namespace {

struct Range {
  int64_t begin, end;
};

// Each new pixel averages a window one old pixel wide at the least, which is bilinear. This is the
// blend for the new pixels in `part`, of `to` in all.
kernels::Blend area_averages(int64_t from, int64_t to, Range part) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double half = std::max(step, 1.0) / 2;
  kernels::Blend blend{part.end - part.begin, from};
  for (int64_t i = part.begin; i < part.end; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    const double begin = std::max(centre - half, 0.0);
    const double end = std::min(centre + half, static_cast<double>(from));
    for (double pixel = std::floor(begin); pixel < end; ++pixel) {
      const double overlap = std::min(pixel + 1, end) - std::max(pixel, begin);
      blend.terms.push_back({i - part.begin, static_cast<int64_t>(pixel), overlap / (end - begin)});
    }
  }
  return blend;
}

double filter_weight(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (filter == Filter::triangle) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;  // Keys's cubic, with a = -0.5
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

// The filter widens as the image shrinks, so that every old pixel counts.
kernels::Blend blend_for(Filter filter, int64_t from, int64_t to, Range part) {
  if (filter == Filter::area) return area_averages(from, to, part);
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double widening = std::max(step, 1.0);
  const double reach = (filter == Filter::cubic ? 2 : 1) * widening;
  kernels::Blend blend{part.end - part.begin, from};
  for (int64_t i = part.begin; i < part.end; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    const int64_t begin = std::max<int64_t>(std::llround(centre - reach), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + reach), from);
    double total = 0;
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      const double distance = (static_cast<double>(pixel) + 0.5 - centre) / widening;
      blend.terms.push_back({i - part.begin, pixel, filter_weight(filter, distance)});
      total += blend.terms.back().weight;
    }
    for (auto& term : std::span(blend.terms).last(end - begin)) term.weight /= total;
  }
  return blend;
}

// Narrows a blend to the inputs that it reads, and returns which those were.
Range crop_inputs(kernels::Blend& blend) {
  const Range used{blend.terms.front().input, blend.terms.back().input + 1};
  for (kernels::Blend::Term& term : blend.terms) term.input -= used.begin;
  blend.inputs = used.end - used.begin;
  return used;
}

}  // namespace

Plane resized(const Tensor& channel, int64_t height, int64_t width, Filter filter) {
  // A band of rows at a time, so that a photograph is never held whole as floats.
  constexpr int64_t pixels_in_band = 1 << 18;
  const int64_t band = std::max<int64_t>(1, height * pixels_in_band / channel.numel());
  const kernels::Blend columns = blend_for(filter, channel.size(2), width, {0, width});
  Plane result(height, width);
  for (int64_t top = 0; top < height; top += band) {
    kernels::Blend rows =
        blend_for(filter, channel.size(1), height, {top, std::min(top + band, height)});
    const Range used = crop_inputs(rows);
    const Tensor pixels =
        kernels::cast(kernels::slice(channel, 1, used.begin, used.end), DType::f32);
    const Tensor blended = kernels::resample(kernels::unsqueeze(pixels, 0), rows, columns);
    std::ranges::copy(blended.data<float>(), &result(top, 0));
  }
  return result;
}

Plane resized(const Plane& plane, int64_t height, int64_t width) {
  return resized(kernels::reshape(tensor(plane.values), {1, plane.height, plane.width}), height,
                 width);
}

}  // namespace tapegrad::data
