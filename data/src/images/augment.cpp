#include <tapegrad/data/augment.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/images.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/lineage.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cmath>
#include <numbers>

namespace tapegrad::data {
namespace {

void check_within(std::string_view name, double value, double least, double most) {
  if (!(value >= least && value <= most))
    fail("augment", "{} must be from {} to {}, not {}", name, least, most, value);
}

void check(const Augmentation& limits) {
  check_within("rotation", limits.rotation, 0, 180);
  check_within("scale", limits.scale, 0, 0.9);
  check_within("shift", limits.shift, 0, 1e4);
  check_within("shear", limits.shear, 0, 80);
  check_within("elastic", limits.elastic, 0, 1e4);
  check_within("elastic_cells", limits.elastic_cells, 1, 64);
}

// One image's random numbers, in order.
class Draws {
 public:
  explicit Draws(RandomStream stream) : stream_(stream) {}
  /// Uniform between -limit and limit.
  float within(double limit) {
    return static_cast<float>((2 * stream_.uniform(drawn_++) - 1) * limit);
  }

 private:
  RandomStream stream_;
  uint64_t drawn_ = 0;
};

// From a pixel of the result to where it is read, both measured from the centre.
struct AffineMap {
  float xx, xy, yx, yy, x_shift, y_shift;
};

AffineMap draw_map(const Augmentation& limits, Draws& draws) {
  constexpr double degree = std::numbers::pi / 180;
  const float angle = draws.within(limits.rotation * degree);
  const float slant = std::tan(draws.within(limits.shear * degree));
  const float mirror = draws.within(1) < 0 && limits.flip ? -1 : 1;
  const float x_scale = mirror / (1 + draws.within(limits.scale));
  const float y_scale = 1 / (1 + draws.within(limits.scale));
  const float cos = std::cos(angle), sin = std::sin(angle);
  return {
      x_scale * (cos + slant * sin), x_scale * (slant * cos - sin), y_scale * sin, y_scale * cos,
      draws.within(limits.shift),    draws.within(limits.shift)};
}

// The control points of `warp_images`, measured from the centre.
std::vector<float> control_places(int64_t pixels, int64_t points) {
  std::vector<float> places;
  for (int64_t i = 0; i < points; ++i) {
    const double share = static_cast<double>(i - 1) / static_cast<double>(points - 3);
    places.push_back(static_cast<float>((share - 0.5) * static_cast<double>(pixels - 1)));
  }
  return places;
}

void draw_offsets(const Augmentation& limits, Draws draws, std::span<const float> columns,
                  std::span<const float> rows, std::span<float> offsets) {
  const AffineMap map = draw_map(limits, draws);
  float *x_offset = offsets.data(), *y_offset = x_offset + offsets.size() / 2;
  for (const float y : rows) {
    for (const float x : columns) {
      *x_offset++ = (map.xx - 1) * x + map.xy * y + map.x_shift;
      *y_offset++ = map.yx * x + (map.yy - 1) * y + map.y_shift;
    }
  }
  if (limits.elastic == 0) return;
  // Uniform noise has deviation 1/√3, and a cubic B-spline surface keeps 151/315 of that.
  const double amplitude = limits.elastic * std::numbers::sqrt3 * 315 / 151;
  for (float& offset : offsets) offset += draws.within(amplitude);
}

}  // namespace

Tensor augment(const Tensor& images, const Augmentation& augmentation, RandomStream stream,
               int64_t first) {
  check(augmentation);
  if (images.dim() == 3) {
    const Tensor result = augment(kernels::unsqueeze(images, 1), augmentation, stream, first);
    return detail::computed_from(images, kernels::select(result, 1, 0));
  }
  if (images.dim() != 4)
    fail("augment", "images must be [N, C, H, W] or [N, H, W], not {}", images.shape());

  const int64_t count = images.size(0);
  const int64_t points = 3 + (augmentation.elastic > 0 ? augmentation.elastic_cells : 1);
  const std::vector<float> rows = control_places(images.size(2), points);
  const std::vector<float> columns = control_places(images.size(3), points);
  const Tensor offsets = Tensor::uninitialized({count, 2, points, points}, DType::f32);
  const std::span<float> grids = offsets.mutable_data<float>();
  const int64_t grid = 2 * points * points;
  parallel_for(count, grain_for(16 * grid), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      draw_offsets(augmentation, Draws(stream.fork(first + i)), columns, rows,
                   grids.subspan(i * grid, grid));
    }
  });
  const bool is_bytes = images.dtype() == DType::u8;
  return detail::computed_from(
      images, kernels::warp_images(is_bytes ? images : kernels::cast(images, DType::f32), offsets));
}

}  // namespace tapegrad::data
