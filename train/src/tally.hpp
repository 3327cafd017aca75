#pragma once

#include <tapegrad/train/metrics.hpp>
#include <tapegrad/train/ranks.hpp>
#include <tapegrad/train/step.hpp>

namespace tapegrad {

/// Sums over the samples of a pass, so that a short batch counts for less than a full one.
struct Tally {
  int64_t samples = 0;
  double loss = 0;
  std::vector<double> metric_sums{};

  void add(const data::Batch& batch, const StepResult& result, const std::vector<Metric>& metrics);
  void add(const Tally& other);
  /// Makes this the tally of all ranks together.
  void sum_over(Ranks& ranks, const std::vector<Metric>& metrics);
  Scores means(const std::vector<Metric>& metrics) const;
};

/// Throws unless the step gave one number.
double loss_of(const StepResult& result);

/// Throws from `op` unless each metric has a function and a name of its own.
void check_metrics(std::string_view op, const std::vector<Metric>& metrics);

}  // namespace tapegrad
