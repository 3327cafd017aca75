#pragma once

#include <tapegrad/autograd/ops/weighted_means.hpp>
#include <tapegrad/train/metrics.hpp>
#include <tapegrad/train/ranks.hpp>
#include <tapegrad/train/step.hpp>

namespace tapegrad {

/// What a step gave, and the weighted means that it computed on the way.
struct StepOutcome {
  StepResult result;
  std::vector<WeightedMean> means;
};

StepOutcome run_step(const Step& step, const data::Batch& batch,
                     std::span<const double> replacements = {});

/// Sums over batches for one of the weighted means in a loss.
struct TermSums {
  double total = 0, weight = 0;
  // These count each batch by its samples.
  double value = 0;
  double factor = 0;   ///< what the loss multiplies the mean by, or 0 where that is not known
  double product = 0;  ///< of the two

  /// What one batch of all the samples would give.
  double mean() const { return total / weight; }
};

/// Sums over the batches of a pass, from which follow the scores of one batch of all its samples.
struct Tally {
  int64_t samples = 0;
  double loss = 0;  ///< counts each batch by its samples, which `terms` then correct
  std::vector<TermSums> terms{};
  std::vector<double> metric_sums{}, metric_weights{};

  /// In training, call it after the backward pass, which finds the factors of the terms.
  void add(const data::Batch& batch, const StepOutcome& step, const std::vector<Metric>& metrics);
  void add(const Tally& other);
  /// Makes this the tally of all ranks together. They must have equally many terms.
  void sum_over(Ranks& ranks, const std::vector<Metric>& metrics);
  Scores means(const std::vector<Metric>& metrics) const;
};

/// Throws unless the step gave one number.
double loss_of(const StepResult& result);

/// Throws from `op` unless each metric has a function and a name of its own.
void check_metrics(std::string_view op, const std::vector<Metric>& metrics);

}  // namespace tapegrad
