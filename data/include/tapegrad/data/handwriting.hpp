#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

// From a photo, scan or drawing, as `load_picture` gives it, to MNIST's form: f32 [1, 28, 28] in
// 0..1, light on black, fitted into 20 by 20 pixels and centred by mass.
namespace tapegrad::data {

/// The digit in an image, or nothing if it is blank.
std::optional<Tensor> prepare_digit(const Tensor& image);

/// Each of a row of separate digits, from left to right; none if the image is blank.
std::vector<Tensor> prepare_digits(const Tensor& image);

}  // namespace tapegrad::data
