#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>

// With class weights or ignored labels, a batch's share of the samples is not its share of the
// mean. Losses therefore report what they divide by, and code that combines batches collects that.
namespace tapegrad {

/// One weighted mean that a loss computed for a batch.
struct WeightedMean {
  Tensor value;
  double total = 0;
  double weight = 0;  ///< what `total` was divided by
  /// The next backward pass writes the derivative of its loss by `value` here. Null if no tape was
  /// recording.
  std::shared_ptr<double> derivative{};
};

/// Runs `body` and returns the weighted means that it computed on this thread, in order. Meanwhile
/// a mean of no weight is 0 rather than NaN, and the first means take the values of `replacements`.
std::vector<WeightedMean> collect_weighted_means(const std::function<void()>& body,
                                                 std::span<const double> replacements = {});
bool is_collecting_weighted_means();

/// `total / weight`, reported as a weighted mean. In training on a shard of a batch, it divides by
/// the shard's share of the whole batch's weight, and all processes must call it.
Tensor divide_by_weight(const Tensor& total, Tensor weight);
/// Reports a mean that is already computed, and returns the tensor to use in its place.
Tensor report_weighted_mean(Tensor value, double total, double weight);

}  // namespace tapegrad
