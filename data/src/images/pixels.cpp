#include "images/pixels.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

namespace tapegrad::data {
namespace {

Tensor with_image_axes(std::string_view op, const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  if (pixels.dim() == 2) {
    const int64_t side = std::llround(std::sqrt(shape[1]));
    if (side * side != shape[1])
      fail(op, "{} pixels make no square image; MNIST's have 784", shape[1]);
    return kernels::reshape(pixels, {shape[0], 1, side, side});
  }
  if (pixels.dim() == 3) return kernels::unsqueeze(pixels, 1);
  if (pixels.dim() != 4) fail(op, "its shape, {}, is not that of images", shape);
  const bool channels_last = shape[3] <= 4 && shape[1] > 4;
  return channels_last ? kernels::permute(pixels, {0, 3, 1, 2}) : pixels;
}

Tensor in_standard_range(std::string_view op, const Tensor& pixels) {
  const auto above_one = [](auto pixel) { return pixel > 1; };
  if (pixels.dtype() == DType::u8 && std::ranges::any_of(pixels.data<uint8_t>(), above_one))
    return pixels;
  Tensor numbers = kernels::cast(pixels, DType::f32);
  const std::span<const float> values = numbers.data<float>();
  const auto stray = std::ranges::find_if(values, [](float x) { return !(x >= 0 && x <= 255); });
  if (stray != values.end()) {
    fail(op, "image {} has the pixel {}; pixels must be in 0..255 or 0..1",
         (stray - values.begin()) / (pixels.numel() / pixels.size(0)) + 1, *stray);
  }
  if (std::ranges::none_of(values, above_one)) return numbers;
  if (std::ranges::all_of(values, [](float x) { return x == convert<uint8_t>(x); }))
    return kernels::cast(numbers, DType::u8);
  return kernels::map(kernels::Binary::div, numbers, full({}, 255.f));
}

}  // namespace

Tensor as_images(std::string_view op, const Tensor& pixels) {
  if (pixels.numel() == 0) fail(op, "it holds no images: its shape is {}", pixels.shape());
  return with_image_axes(op, in_standard_range(op, pixels));
}

}  // namespace tapegrad::data
