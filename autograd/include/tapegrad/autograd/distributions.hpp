#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

namespace tapegrad {

/// 1 with the probability in each element of `p`, else 0, in the dtype of `p`.
Tensor bernoulli(const Tensor& p);

// One object is a batch of distributions. `sample(shape)` gives the axes of `shape` and then those
// of the batch, and passes no gradient. `log_prob` broadcasts its argument against the batch.
namespace distributions {

class Normal {
 public:
  /// The mean and the positive standard deviation, which broadcast to the shape of the batch.
  Normal(const Operand& loc, const Operand& scale);

  Tensor sample(const Shape& shape = {}) const;
  /// loc + scale · noise, so that gradients flow to both.
  Tensor rsample(const Shape& shape = {}) const;
  Tensor log_prob(const Tensor& value) const;
  Tensor entropy() const;

  Tensor loc() const;
  Tensor scale() const;

 private:
  Tensor loc_, scale_;
  Shape batch_;
};

/// Set one of the two. The last axis is of the classes, and the others are the batch.
struct CategoricalOptions {
  Tensor probs{};   ///< not negative; they are divided by their sum
  Tensor logits{};  ///< -infinity rules a class out
};

class Categorical {
 public:
  explicit Categorical(const CategoricalOptions& options);
  explicit Categorical(const Tensor& probs) : Categorical(CategoricalOptions{.probs = probs}) {}

  /// Classes, as i64.
  Tensor sample(const Shape& shape = {}) const;
  Tensor log_prob(const Tensor& classes) const;
  Tensor entropy() const;

  /// The probabilities, which sum to 1, and their logarithms.
  const Tensor& probs() const { return probs_; }
  const Tensor& logits() const { return logits_; }

 private:
  Shape batch() const;

  Tensor probs_, logits_;
};

}  // namespace distributions
}  // namespace tapegrad
