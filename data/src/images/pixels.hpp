#pragma once

#include <tapegrad/data/dataset.hpp>

namespace tapegrad::data {

struct PixelOptions {
  std::optional<PixelRange> range{};           ///< the user's, which the pixels must fit
  std::optional<PixelRange> training_range{};  ///< used unless the pixels plainly have another
  std::optional<bool> transposed{};
};

struct Images {
  Tensor pixels;     ///< [N, C, H, W], in u8 or else in f32 from 0 to 1
  PixelRange range;  ///< what they were scaled from
};

/// Images as a data set keeps them. They may come as [N, side * side], [N, H, W], or with channels
/// first or last.
Images as_images(std::string_view op, const Tensor& pixels, const PixelOptions& options);

}  // namespace tapegrad::data
