#include <tapegrad/data/transforms.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/rearrange.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/lineage.hpp>
#include <tapegrad/tensor/print.hpp>

#include <algorithm>
#include <cmath>

#include "images/raster.hpp"

namespace tapegrad::data {
namespace {

struct Box {
  int64_t top, left, height, width;
};

Tensor crop(const Tensor& image, Box box) {
  return kernels::slice(kernels::slice(image, 1, box.top, box.top + box.height), 2, box.left,
                        box.left + box.width);
}

Filter filter_of(Resampling interpolation) {
  return interpolation == Resampling::bicubic ? Filter::cubic : Filter::triangle;
}

// Halves go to the even side, as in Python.
int64_t rounded(double x) { return static_cast<int64_t>(std::nearbyint(x)); }

Box draw_box(int64_t height, int64_t width, const RandomCropOptions& options, RandomStream stream) {
  const auto [least_ratio, most_ratio] = options.ratio;
  const auto rows = static_cast<double>(height), columns = static_cast<double>(width);
  constexpr int attempts = 10;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const RandomStream draws = stream.fork(attempt);
    const double area =
        rows * columns * std::lerp(options.scale.first, options.scale.second, draws.uniform(0));
    const double ratio = least_ratio * std::pow(most_ratio / least_ratio, draws.uniform(1));
    const int64_t h = rounded(std::sqrt(area / ratio)), w = rounded(std::sqrt(area * ratio));
    if (h < 1 || h > height || w < 1 || w > width) continue;
    return {static_cast<int64_t>(draws.below(height - h + 1, 2)),
            static_cast<int64_t>(draws.below(width - w + 1, 3)), h, w};
  }
  // The largest central box of an allowed shape.
  const int64_t h = std::max<int64_t>(1, rounded(std::min(rows, columns / least_ratio)));
  const int64_t w = std::max<int64_t>(1, rounded(std::min(columns, rows * most_ratio)));
  return {(height - h) / 2, (width - w) / 2, h, w};
}

void check_range(std::string_view name, std::pair<double, double> range) {
  if (!(range.first > 0 && range.first <= range.second && std::isfinite(range.second))) {
    fail("random_resized_crop", "{} must be positive and run from low to high, not {}..{}", name,
         range.first, range.second);
  }
}

Tensor per_channel(std::string_view name, const std::vector<double>& values, int64_t channels) {
  if (values.size() != 1 && std::ssize(values) != channels)
    fail("normalize", "{} has {} values, but the image has {} channels", name, values.size(),
         channels);
  return kernels::reshape(tensor(values, DType::f32), {-1, 1, 1});
}

}  // namespace

Tensor resize_shorter_side(const Tensor& image, Integer size, Resampling interpolation) {
  constexpr std::string_view op = "resize_shorter_side";
  require_image(op, image);
  check_image_size(op, size, size);
  const int64_t height = image.size(1), width = image.size(2), shorter = std::min(height, width);
  return resize_with(op, filter_of(interpolation), image, size * height / shorter,
                     size * width / shorter);
}

Tensor center_crop(const Tensor& image, Size2d size) {
  require_image("center_crop", image);
  check_image_size("center_crop", size.height, size.width);
  const int64_t height = std::min<int64_t>(size.height, image.size(1));
  const int64_t width = std::min<int64_t>(size.width, image.size(2));
  const auto half = [](int64_t margin) { return rounded(static_cast<double>(margin) / 2); };
  Tensor result = zeros({image.size(0), size.height, size.width}, DType::u8);
  kernels::copy_into(
      crop(result, {(size.height - height) / 2, (size.width - width) / 2, height, width}),
      crop(image, {half(image.size(1) - height), half(image.size(2) - width), height, width}));
  return result;
}

Tensor random_resized_crop(const Tensor& image, Size2d size, const RandomCropOptions& options,
                           RandomStream stream) {
  constexpr std::string_view op = "random_resized_crop";
  require_image(op, image);
  check_range("scale", options.scale);
  check_range("ratio", options.ratio);
  const Box box = draw_box(image.size(1), image.size(2), options, stream);
  return resize_with(op, filter_of(options.interpolation), crop(image, box), size.height,
                     size.width);
}

Tensor random_horizontal_flip(const Tensor& image, double p, RandomStream stream) {
  require_image("random_horizontal_flip", image);
  if (!(p >= 0 && p <= 1)) fail("random_horizontal_flip", "p must be from 0 to 1, not {}", p);
  return stream.uniform(0) < p ? kernels::flip(image, {2}) : image;
}

Tensor normalize(const Tensor& image, const std::vector<double>& mean,
                 const std::vector<double>& stddev) {
  const bool is_bytes = image.dtype() == DType::u8;
  if (image.dim() < 3 || !(is_bytes || is_floating(image.dtype()))) {
    fail("normalize", "an image is u8 or floating-point [channels, height, width], not {} {}",
         image.dtype(), image.shape());
  }
  if (!std::ranges::all_of(stddev, [](double x) { return x > 0; }))
    fail("normalize", "each stddev must be positive");
  const int64_t channels = image.size(-3);
  Tensor pixels = kernels::cast(image, DType::f32);
  if (is_bytes) pixels = kernels::map(kernels::Binary::div, pixels, full({}, 255.0));
  pixels = kernels::map(kernels::Binary::sub, pixels, per_channel("mean", mean, channels));
  return detail::computed_from(
      image, kernels::map(kernels::Binary::div, pixels, per_channel("stddev", stddev, channels)));
}

}  // namespace tapegrad::data
