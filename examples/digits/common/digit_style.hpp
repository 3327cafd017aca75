#pragma once

#include <tapegrad/data/dataset.hpp>

namespace digits {

using namespace tapegrad;

/// How the images of a data set frame their digits. The defaults are MNIST's.
struct DigitStyle {
  /// The side of the image, if the digit is 20 pixels high: 20 where it touches the edges.
  int64_t frame = 28;
  bool dark_ink = false;
};

/// The usual style of these images.
DigitStyle measure_style(const data::Dataset& samples);

/// A digit in MNIST's form, f32 [1, 28, 28], cropped to the frame of `style` and in its ink.
Tensor restyle(const Tensor& digit, const DigitStyle& style);

}  // namespace digits
