#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>
#include <limits>
#include <string>

namespace tapegrad {

/// Something to measure beside the loss.
struct Metric {
  std::string name{};
  /// The mean over one batch. Batches are then averaged by their sizes or, if it is built on one
  /// `weighted_mean`, `cross_entropy`, `nll_loss` or `accuracy`, by the weight that this counted.
  std::function<double(const Tensor& outputs, const Tensor& targets)> measure{};
  bool higher_is_better = false;
};

namespace metrics {
struct AccuracyOptions {
  int64_t ignore_index = -100;  ///< a label that is left out
  double threshold = 0;         ///< a lone output above it means class 1; 0.5 suits a probability
};

/// "accuracy": how often the highest of outputs [N, C, ...] is at the i64 label [N, ...]. Outputs
/// [N] or [N, 1, ...] are one logit for each label, which is 0 or 1, of any dtype.
Metric accuracy(AccuracyOptions options = {});
/// "mae", for outputs and targets of one shape.
Metric mean_absolute_error();
}  // namespace metrics

/// Means over samples.
struct Scores {
  int64_t samples = 0;  ///< 0 if nothing was measured
  double loss = std::numeric_limits<double>::quiet_NaN();
  std::vector<std::pair<std::string, double>> metrics{};

  /// A metric by name, or "loss". Throws if there is none of that name.
  double operator[](std::string_view name) const;
  bool operator==(const Scores&) const = default;
};

/// Such as "loss 0.0712  accuracy 0.9781".
std::string to_string(const Scores& scores);

}  // namespace tapegrad
