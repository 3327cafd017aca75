#include <tapegrad/data/handwriting.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "handwriting/filters.hpp"
#include "handwriting/mnist_form.hpp"
#include "handwriting/rules.hpp"
#include "images/raster.hpp"

namespace tapegrad::data {
namespace {

// Brightness in 0..1, reduced to a size that bounds the time that everything after it takes.
Plane working_plane(const Tensor& channel) {
  constexpr double most_pixels = 500'000, longest_side = 2000;
  const auto height = static_cast<double>(channel.size(1)),
             width = static_cast<double>(channel.size(2));
  const double factor = std::min(
      {1.0, std::sqrt(most_pixels / (height * width)), longest_side / std::max(height, width)});
  Plane plane = resized(channel, std::llround(std::ceil(height * factor)),
                        std::llround(std::ceil(width * factor)));
  for (float& value : plane.values) value /= 255;
  return plane;
}

std::optional<Writing> writing_on(const Plane& grey) {
  constexpr int64_t large_enough_to_blur = 100;
  return find_writing(
      without_rules(grey.longer_side() >= large_enough_to_blur ? blurred(grey) : grey));
}

Tensor to_tensor(const Plane& digit) {
  return kernels::reshape(tensor(digit.values), {1, digit.height, digit.width});
}

template <class FindGlyphs>
std::vector<Tensor> prepare(std::string_view op, const Tensor& image, const FindGlyphs& glyphs_of) {
  require_image(op, image);
  const Plane grey = working_plane(to_grey(image));
  for (const Plane& ink : {grey, negated(grey)}) {
    if (has_mnist_form(ink)) return {to_tensor(ink)};
  }
  std::optional<Writing> writing = writing_on(grey);
  // Ink as bright as its paper differs from it in red or in blue.
  for (int64_t channel = 0; !writing && image.size(0) == 3 && channel < 3; channel += 2)
    writing = writing_on(working_plane(kernels::slice(image, 0, channel, channel + 1)));
  if (!writing) return {};

  std::vector<Tensor> digits;
  for (const Glyph& glyph : glyphs_of(*writing))
    digits.push_back(to_tensor(in_mnist_form(glyph, writing->ink)));
  return digits;
}

}  // namespace

std::optional<Tensor> prepare_digit(const Tensor& image) {
  const std::vector<Tensor> digits = prepare("prepare_digit", image, [](const Writing& writing) {
    return std::vector{main_glyph(writing)};
  });
  return digits.empty() ? std::nullopt : std::optional(digits[0]);
}

std::vector<Tensor> prepare_digits(const Tensor& image) {
  return prepare("prepare_digits", image, row_of_glyphs);
}

}  // namespace tapegrad::data
