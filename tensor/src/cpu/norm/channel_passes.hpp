#pragma once

#include <tapegrad/tensor/tensor.hpp>

// The two passes over memory that batch and group normalisation are made of. They see channels-last
// x, and a gradient g like it, as [sets, rows, channels]: one set for the batch, or one a sample.
namespace tapegrad::cpu {

struct ChannelRows {
  /// Rows are summed in blocks, whose size depends on the shape alone.
  int64_t block_rows() const { return std::clamp<int64_t>(32768 / channels, 64, 1024); }
  int64_t blocks() const { return (rows + block_rows() - 1) / block_rows(); }

  int64_t sets, rows, channels;
  bool planar = false;  ///< instead, memory holds [sets, channels, rows]
};

/// [sets, blocks, 3, channels]: for each block a centre c, then Σ g and Σ g·(x - c), where c comes
/// from `centres` [sets, channels]. If both are undefined, c is the block's first row, and g is
/// x - c: sums that give the variance without cancellation, however far x lies from zero.
Tensor sum_channel_blocks(const ChannelRows& shape, const Tensor& x, const Tensor& g,
                          const Tensor& centres);

/// (x - c)·a + b + g·d, for `factors` [4, sets, channels] that hold c, a, b and d. If g is
/// undefined the last term is left out.
Tensor scale_channels(const ChannelRows& shape, const Tensor& x, const Tensor& g,
                      const Tensor& factors);

}  // namespace tapegrad::cpu
