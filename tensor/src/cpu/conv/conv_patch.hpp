#pragma once

#include <vector>

#include "cpu/conv/correlation.hpp"

// A dense convolution goes through y in blocks of pixels. For each it copies the piece of x that
// the block sees into a patch: one padded plane for each channel, arranged so that the input under
// tap t at pixel p lies at tap_offset(t) + pixel_offset(p). A matrix product can then read the
// patch as if it were unfolded.
namespace tapegrad::cpu {

/// One axis of a patch. It holds runs of inputs that are a stride apart, so under any one tap
/// neighbouring outputs have neighbouring inputs. Taps share a run where their inputs overlap.
struct PatchAxis {
  PatchAxis(const WindowAxis& window, int64_t outputs);
  int64_t length() const { return runs * run_length; }
  int64_t tap_offset(int64_t tap) const { return tap % runs * run_length + tap / runs * spacing; }

  WindowAxis window;
  int64_t outputs;  ///< of a whole block
  int64_t spacing;  ///< between the taps of one run
  int64_t runs, run_length;
};

/// A rectangle of one image of y.
struct PixelBlock {
  int64_t image, row, column, height, width;
};

class PatchPlan {
 public:
  /// For patches of up to `channels` planes.
  PatchPlan(const Correlation& c, int64_t channels);

  /// Blocks are numbered image by image.
  int64_t block_count() const { return y_shape_[0] * blocks_down_ * blocks_across_; }
  PixelBlock block(int64_t number) const;

  PatchAxis rows, columns;
  int64_t plane_stride;
  /// For each channel and each of its taps, in the order of a weight; then for one more plane.
  std::vector<int64_t> tap_offsets;

 private:
  PatchPlan(const Correlation& c, int64_t channels, Size2d block);

  Shape y_shape_;
  int64_t blocks_down_, blocks_across_;
};

/// The size of the pieces when `total` is cut evenly into as few as hold at most `most` each.
constexpr int64_t even_piece(int64_t total, int64_t most) {
  return total <= most ? total : ceil_div(total, ceil_div(total, most));
}

}  // namespace tapegrad::cpu
