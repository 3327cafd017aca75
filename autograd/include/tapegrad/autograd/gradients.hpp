#pragma once

#include <tapegrad/autograd/tensor_index.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <vector>

namespace tapegrad {

/// The gradients of one loss, by parameter or watched tensor. A tensor that the loss does not
/// depend on is absent, which is not the same as zero.
class Gradients {
 public:
  /// `gradient` has the shape and dtype of `source`, and may have any strides.
  struct Entry {
    Tensor source;
    Tensor gradient;
  };

  /// Throws if `source` has no gradient.
  const Tensor& operator[](const Tensor& source) const;
  /// Null if `source` has no gradient.
  const Tensor* find(const Tensor& source) const;
  bool contains(const Tensor& source) const { return find(source) != nullptr; }
  /// Adds or replaces the gradient of `source`.
  void set(const Tensor& source, Tensor gradient);

  /// Entries come in the order in which they were first set, the same in every run.
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

  Gradients& operator+=(const Gradients& other);
  Gradients& operator*=(double factor);
  Gradients& operator/=(double divisor);
  friend Gradients operator+(Gradients a, const Gradients& b) { return a += b; }
  friend Gradients operator*(Gradients a, double factor) { return a *= factor; }
  friend Gradients operator*(double factor, Gradients a) { return a *= factor; }
  friend Gradients operator/(Gradients a, double divisor) { return a /= divisor; }

 private:
  std::vector<Entry> entries_;
  detail::TensorIndex positions_;
};

}  // namespace tapegrad
