#pragma once

#include "handwriting/glyphs.hpp"

namespace tapegrad::data {

/// A glyph redrawn as MNIST would have it: 28 by 28, in 0..1.
Plane in_mnist_form(const Glyph& glyph, const Plane& ink);

/// Whether a plane of ink is in that form already, so that redrawing could only lose detail.
bool has_mnist_form(const Plane& ink);

}  // namespace tapegrad::data
