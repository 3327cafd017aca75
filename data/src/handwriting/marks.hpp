#pragma once

#include <algorithm>

#include "images/plane.hpp"

namespace tapegrad::data {

/// Rows `top` up to `bottom` and columns `left` up to `right`.
struct Box {
  int64_t top, left, bottom, right;

  int64_t height() const { return bottom - top; }
  int64_t width() const { return right - left; }
  double size() const { return static_cast<double>(std::max(height(), width())); }
  Box joined(const Box& b) const {
    return {std::min(top, b.top), std::min(left, b.left), std::max(bottom, b.bottom),
            std::max(right, b.right)};
  }
  /// These two are negative where the boxes overlap.
  int64_t gap_across(const Box& b) const {
    return std::max(left, b.left) - std::min(right, b.right);
  }
  int64_t gap_down(const Box& b) const { return std::max(top, b.top) - std::min(bottom, b.bottom); }
  double gap(const Box& b) const {
    return static_cast<double>(std::max(gap_across(b), gap_down(b)));
  }
};

/// An image seen as dark ink.
struct InkedImage {
  const Plane& grey;
  const Plane& ink;  ///< how much darker than the paper each pixel is
  float grain;       ///< the standard deviation of its noise
};

/// A connected patch of ink.
struct Mark {
  std::vector<int64_t> pixels;  ///< places in the plane's values
  Box box{};
  float peak = 0;        ///< how dark its darker parts are
  double outline = 0;    ///< in pixel edges
  double on_frame = 0;   ///< the share of that which is the edge of the image
  double sharpness = 0;  ///< the step in brightness on its weaker side, as a share of `peak`

  /// Shadows, and what lies around the paper, run along the edge of the image.
  bool is_surroundings() const { return on_frame > 0.3; }
  /// The mean width of its strokes, roughly.
  double width() const { return 2 * static_cast<double>(pixels.size()) / outline; }
  /// About its length in stroke widths: 4 for a dot, and 10 to 100 for a digit.
  double elongation() const { return outline / (2 * width()); }
  bool is_dot() const { return elongation() < 6.5; }
  /// How much like writing it is: long and thin, dark, sharp, and clear of the frame.
  double weight() const {
    const double contrast = peak * sharpness,
                 room = is_surroundings() ? 0.05 : 1 / (1 + 12 * on_frame);
    return std::max(elongation() - 4, 0.1) * contrast * contrast * room;
  }
};

/// The patches in which ink exceeds `threshold`, weightiest first.
std::vector<Mark> find_marks(const InkedImage& image, float threshold);

}  // namespace tapegrad::data
