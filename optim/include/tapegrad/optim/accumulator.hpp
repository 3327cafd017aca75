#pragma once

#include <tapegrad/autograd/gradients.hpp>

#include <functional>

namespace tapegrad::optim {

/// Averages the gradients of several small batches into those of one large batch.
class Accumulator {
 public:
  /// Differentiates `loss`, the mean over a batch of that many `samples`, and returns its value.
  /// Class weights and ignored labels count as they would in the large batch.
  double add_batch(Integer samples, const std::function<Tensor()>& loss);
  /// Adds gradients that you computed. `weight` is what their loss divided its sum by.
  void add(const Gradients& gradients, double weight = 1);
  /// The batches added since the last `take`.
  int64_t count() const { return count_; }
  /// Returns their weighted mean and starts afresh. Throws if there are none.
  Gradients take();

 private:
  /// The part of the loss that is one weighted mean.
  struct Term {
    Gradients sum{};
    double weight = 0;
    double samples = 0;
  };

  std::vector<Term> terms_;
  Gradients sum_;  // of all but the terms
  double total_weight_ = 0;
  int64_t count_ = 0;
};

}  // namespace tapegrad::optim
