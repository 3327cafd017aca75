#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

// From a picture, as `data::load_picture` gives it, to a network's input: f32 `shape`, in 0..1.
namespace digits {

using namespace tapegrad;

/// The values of --prepare.
std::vector<std::string> preparation_names();

/// Nothing, if it looks for handwriting and finds none.
std::optional<Tensor> to_input(const Tensor& picture, std::string_view prepare, const Shape& shape);

/// An input for each of a row of handwritten digits.
std::vector<Tensor> to_inputs(const Tensor& picture, const Shape& shape);

}  // namespace digits
