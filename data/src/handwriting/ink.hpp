#pragma once

#include <optional>

#include "handwriting/marks.hpp"

namespace tapegrad::data {

/// What was written on an image, apart from what it was written on.
struct Writing {
  Plane ink;                ///< 0 for paper, whatever its colour and light
  std::vector<Mark> marks;  ///< weightiest first, and that one is a stroke
};

/// From brightness in 0..1; nothing if the image is blank.
std::optional<Writing> find_writing(const Plane& grey);

}  // namespace tapegrad::data
