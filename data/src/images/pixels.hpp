#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::data {

/// Images as a data set keeps them, [N, C, H, W] in u8 or else in f32 from 0 to 1. They may come
/// in 0..255 or 0..1, as [N, side * side], [N, H, W], or with channels first or last.
Tensor as_images(std::string_view op, const Tensor& pixels);

}  // namespace tapegrad::data
