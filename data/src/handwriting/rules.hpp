#pragma once

#include "images/plane.hpp"

namespace tapegrad::data {

/// Brightness in 0..1 with the lines of ruled or squared paper painted out, dark or light ones.
/// A line is thin and straight, is tilted by less than 10 degrees, and crosses the whole image.
Plane without_rules(Plane grey);

}  // namespace tapegrad::data
