#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

#include "common/digit_style.hpp"

// From an image, as `data::load_picture` gives it, to a network's input: f32 `shape`, in 0..1.
namespace digits {

using namespace tapegrad;

/// The values of --prepare.
std::vector<std::string> preparation_names();

/// Nothing, if it looks for handwriting and finds none. Only handwriting takes on the style.
std::optional<Tensor> to_input(const Tensor& image, std::string_view prepare, const Shape& shape,
                               const DigitStyle& style);

/// An input for each of a row of handwritten digits.
std::vector<Tensor> to_inputs(const Tensor& image, const Shape& shape, const DigitStyle& style);

}  // namespace digits
