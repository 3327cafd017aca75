#include "common/images.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/data.hpp>

#include "common/table.hpp"

namespace digits {
namespace {

std::optional<Tensor> stretched(const Tensor& image, const Shape& shape,
                                const DigitStyle& /*style*/ = {}) {
  const Tensor pixels = shape[0] == 1 ? data::to_grey(image) : image;
  return expand(to(data::resize(pixels, shape[1], shape[2]), DType::f32) / 255, shape);
}

Tensor from_mnist_form(const Tensor& mnist_form, const Shape& shape, const DigitStyle& style) {
  const Tensor digit = restyle(mnist_form, style);
  return digit.shape() == shape ? digit : *stretched(to(digit * 255 + 0.5, DType::u8), shape);
}

std::optional<Tensor> handwritten(const Tensor& image, const Shape& shape,
                                  const DigitStyle& style) {
  const std::optional<Tensor> digit = data::prepare_digit(image);
  if (!digit) return std::nullopt;
  return from_mnist_form(*digit, shape, style);
}

struct Preparation {
  std::string_view name;
  decltype(&handwritten) apply;
};

constexpr std::array preparations{Preparation{"handwriting", handwritten},
                                  Preparation{"resize", stretched}};

}  // namespace

std::vector<std::string> preparation_names() { return names_in(preparations); }

std::optional<Tensor> to_input(const Tensor& image, std::string_view prepare, const Shape& shape,
                               const DigitStyle& style) {
  return row_named(prepare, preparations, "--prepare").apply(image, shape, style);
}

std::vector<Tensor> to_inputs(const Tensor& image, const Shape& shape, const DigitStyle& style) {
  std::vector<Tensor> inputs = data::prepare_digits(image);
  for (Tensor& input : inputs) input = from_mnist_form(input, shape, style);
  return inputs;
}

}  // namespace digits
