#include "common/images.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/data.hpp>

#include "common/table.hpp"

namespace digits {
namespace {

std::optional<Tensor> stretched(const Tensor& picture, const Shape& shape) {
  const Tensor pixels = shape[0] == 1 ? data::to_grey(picture) : picture;
  return expand(to(data::resize(pixels, shape[1], shape[2]), DType::f32) / 255, shape);
}

Tensor from_mnist_form(const Tensor& digit, const Shape& shape) {
  return digit.shape() == shape ? digit : *stretched(to(digit * 255 + 0.5, DType::u8), shape);
}

std::optional<Tensor> handwritten(const Tensor& picture, const Shape& shape) {
  const std::optional<Tensor> digit = data::prepare_digit(picture);
  if (!digit) return std::nullopt;
  return from_mnist_form(*digit, shape);
}

struct Preparation {
  std::string_view name;
  decltype(&handwritten) apply;
};

constexpr std::array preparations{Preparation{"handwriting", handwritten},
                                  Preparation{"resize", stretched}};

}  // namespace

std::vector<std::string> preparation_names() { return names_in(preparations); }

std::optional<Tensor> to_input(const Tensor& picture, std::string_view prepare,
                               const Shape& shape) {
  return row_named(prepare, preparations, "--prepare").apply(picture, shape);
}

std::vector<Tensor> to_inputs(const Tensor& picture, const Shape& shape) {
  std::vector<Tensor> inputs = data::prepare_digits(picture);
  for (Tensor& input : inputs) input = from_mnist_form(input, shape);
  return inputs;
}

}  // namespace digits
