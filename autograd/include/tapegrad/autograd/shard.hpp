#pragma once

#include <tapegrad/tensor/batch_shard.hpp>
#include <tapegrad/tensor/tensor.hpp>

// How ops learn that they see only a part of a batch. Those that draw for each sample or that mix
// samples ask, and then give what they would give on the whole batch.
namespace tapegrad {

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
