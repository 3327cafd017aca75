#pragma once

#include <algorithm>

#include "pictures/plane.hpp"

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

/// A connected patch of ink.
struct Mark {
  std::vector<int64_t> pixels;  ///< places in the plane's values
  Box box{};
  float peak = 0;       ///< how dark its darker parts are
  double mass = 0;      ///< its ink, summed
  double edge = 0;      ///< the steepness of its ink, summed: contrast times the length of outline
  double on_frame = 0;  ///< the share of its outline that is the edge of the picture

  /// Shadows, and what lies around the paper, run along the edge of the picture.
  bool is_surroundings() const { return on_frame > 0.3; }
  /// How much it counts as writing.
  double weight() const { return edge * (is_surroundings() ? 0.02 : on_frame > 0 ? 0.6 : 1); }
  /// Its length in stroke widths: about 3 for a dot, 10 to 100 for a digit.
  double elongation() const { return edge * edge / (4 * mass * peak); }
};

/// The patches in which `ink` exceeds `threshold`, weightiest first.
std::vector<Mark> find_marks(const Plane& ink, float threshold);

}  // namespace tapegrad::data
