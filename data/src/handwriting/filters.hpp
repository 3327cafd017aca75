#pragma once

#include "images/plane.hpp"

namespace tapegrad::data {

Plane negated(Plane plane);
Plane transposed(const Plane& plane);
/// Smoothed over 3 by 3 pixels.
Plane blurred(const Plane& plane);
/// The largest value within `radius` of each pixel, along both axes.
Plane local_maximum(Plane plane, int64_t radius);
/// The image with dark marks filled in, if a square of this radius does not fit in them. Slopes
/// and steps in brightness stay as they are. This is morphological closing.
Plane without_dark_marks(const Plane& plane, int64_t radius);
/// For each pixel, about how far the nearest one above 0.5 is.
Plane distance_to(const Plane& mask);

/// The value below which `share` of the values lie; from a sample, if there are many.
float quantile(std::span<const float> values, double share);

}  // namespace tapegrad::data
