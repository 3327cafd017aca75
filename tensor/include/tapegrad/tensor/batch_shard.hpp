#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace tapegrad {

/// Consecutive samples of a batch whose other samples are in other processes.
struct BatchShard {
  int64_t first = 0;
  int64_t samples = 1;
  int64_t whole = 1;  ///< the samples of the batch
  /// False where a batch has no sample for this process. It then runs a dummy, to keep in step.
  bool counts = true;
  /// Replaces each value by its sum over the processes, all of which must call it.
  std::function<void(std::span<double>)> sum{};
  /// Set once the processes have summed gradients for this batch, and may be updating weights.
  mutable bool has_gradients = false;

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

}  // namespace tapegrad
