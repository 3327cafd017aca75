#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>

// How ops learn that they see only a part of a batch. Those that draw for each sample or that mix
// samples ask, and then give what they would give on the whole batch.
namespace tapegrad {

/// Consecutive samples of a batch whose other samples are in other processes.
struct BatchShard {
  int64_t first = 0;
  int64_t samples = 1;
  int64_t whole = 1;  ///< the samples of the batch
  /// False where a batch has no sample for this process. It then runs a stand-in, to keep in step.
  bool counts = true;
  /// Replaces each value by its sum over the processes, all of which must call it.
  std::function<void(std::span<double>)> sum{};

  /// The weight of this shard's mean in the mean of the batch.
  double share() const {
    return counts ? static_cast<double>(samples) / static_cast<double>(whole) : 0;
  }
  /// Where this shard starts along an axis that has `length` entries here, the same number for
  /// each sample. If that cannot be, somewhere that no other shard reaches.
  int64_t start_along(int64_t length) const {
    return first * (length % samples == 0 ? length / samples : length);
  }
};

/// While it lives, ops on this thread work on `shard`, or on whole batches if that is null.
class ShardScope {
 public:
  explicit ShardScope(const BatchShard* shard);
  ShardScope(const ShardScope&) = delete;
  ShardScope& operator=(const ShardScope&) = delete;
  ~ShardScope();

 private:
  const BatchShard* outer_;
};

/// Null unless this thread works on a shard.
const BatchShard* current_shard();

/// The sum of `x` over the shards that count. It is differentiable; all processes must call it.
Tensor sum_over_shards(const Tensor& x, const BatchShard& shard);

/// `dropout` for a tensor whose samples lie along another axis than the first, as in [L, N, E].
Tensor dropout_with_batch_axis(const Tensor& x, Axis batch_axis, double p, bool training);

}  // namespace tapegrad
