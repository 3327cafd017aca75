#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "images/plane.hpp"
#include "images/raster.hpp"

namespace tapegrad::data {
namespace {

uint8_t nearest_byte(float value) { return convert<uint8_t>(std::clamp(value, 0.f, 255.f) + 0.5f); }

Tensor as_bytes(const Tensor& image) {
  if (!is_floating(image.dtype())) return image;
  std::vector<uint8_t> bytes;
  for (const float value : image.to_vector<float>()) bytes.push_back(nearest_byte(value * 255));
  return kernels::reshape(tensor(bytes), image.shape());
}

}  // namespace

void check_image_size(std::string_view op, int64_t height, int64_t width) {
  if (std::min(height, width) < 1 || std::max(height, width) > max_picture_side ||
      height * width > max_picture_pixels) {
    fail(op, "an image has from 1 to {} pixels, and at most {} a side, not {} x {}",
         max_picture_pixels, max_picture_side, width, height);
  }
}

void require_image(std::string_view op, const Tensor& image) {
  if (image.dtype() != DType::u8 || image.dim() != 3 ||
      (image.size(0) != 1 && image.size(0) != 3)) {
    fail(op, "an image is u8 [1 or 3, height, width], not {} {}", image.dtype(), image.shape());
  }
  check_image_size(op, image.size(1), image.size(2));
}

std::string encode_png(const Tensor& image) {
  const Tensor planes = as_bytes(image.dim() == 2 ? kernels::unsqueeze(image, 0) : image);
  require_image("save_png", planes);
  const Tensor rows = kernels::contiguous(kernels::permute(planes, {1, 2, 0}));
  return encode_with_stb(rows.data<uint8_t>().data(), static_cast<int>(rows.size(0)),
                         static_cast<int>(rows.size(1)), static_cast<int>(rows.size(2)));
}

void save_png(const Tensor& image, const std::filesystem::path& path) {
  write_file(path, encode_png(image));
}

Tensor to_grey(const Tensor& image) {
  require_image("to_grey", image);
  if (image.size(0) == 1) return image;
  const Tensor packed = kernels::contiguous(image);
  Tensor grey = Tensor::uninitialized({1, image.size(1), image.size(2)}, DType::u8);
  const std::span<uint8_t> out = grey.mutable_data<uint8_t>();
  const uint8_t *red = packed.data<uint8_t>().data(), *green = red + out.size(),
                *blue = green + out.size();
  for (size_t i = 0; i < out.size(); ++i)  // ITU-R BT.601 weights, in 256ths
    out[i] = static_cast<uint8_t>((77 * red[i] + 150 * green[i] + 29 * blue[i] + 128) >> 8);
  return grey;
}

Tensor resize(const Tensor& image, Integer height, Integer width) {
  return resize_with("resize", Filter::area, image, height, width);
}

Tensor resize_with(std::string_view op, Filter filter, const Tensor& image, int64_t height,
                   int64_t width) {
  require_image(op, image);
  check_image_size(op, height, width);
  if (image.size(1) == height && image.size(2) == width) return image;
  Tensor result = Tensor::uninitialized({image.size(0), height, width}, DType::u8);
  auto out = result.mutable_data<uint8_t>().begin();
  for (int64_t channel = 0; channel < image.size(0); ++channel) {
    const Plane plane =
        resized(kernels::slice(image, 0, channel, channel + 1), height, width, filter);
    out = std::ranges::transform(plane.values, out, nearest_byte).out;
  }
  return result;
}

}  // namespace tapegrad::data
