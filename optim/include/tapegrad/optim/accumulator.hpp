#pragma once

#include <tapegrad/autograd/gradients.hpp>

namespace tapegrad::optim {

/// Averages the gradients of several small batches into those of one large batch.
class Accumulator {
 public:
  /// For a loss that is a mean over its batch, `weight` is the size of that batch.
  void add(const Gradients& gradients, double weight = 1);
  /// The batches added since the last `take`.
  int64_t count() const { return count_; }
  /// Returns their weighted mean and starts afresh. Throws if there are none.
  Gradients take();

 private:
  Gradients sum_;
  double total_weight_ = 0;
  int64_t count_ = 0;
};

}  // namespace tapegrad::optim
