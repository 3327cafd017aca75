#include "tally.hpp"

#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/print.hpp>

#include <set>

namespace tapegrad {

void Tally::add(const data::Batch& batch, const StepResult& result,
                const std::vector<Metric>& metrics) {
  if (!metrics.empty() && !result.outputs.defined()) {
    fail("metrics", "\"{}\" needs the model's outputs: return {{loss, outputs}} from the step",
         metrics.front().name);
  }
  const int64_t count = batch.inputs.size(0);
  const auto weight = static_cast<double>(count);
  samples += count;
  loss += weight * loss_of(result);
  metric_sums.resize(metrics.size());
  const NoGrad no_grad;
  for (size_t i = 0; i < metrics.size(); ++i) {
    metric_sums[i] += weight * metrics[i].measure(result.outputs, batch.targets);
  }
}

void Tally::add(const Tally& other) {
  samples += other.samples;
  loss += other.loss;
  metric_sums.resize(other.metric_sums.size());
  for (size_t i = 0; i < metric_sums.size(); ++i) metric_sums[i] += other.metric_sums[i];
}

void Tally::sum_over(Ranks& ranks, const std::vector<Metric>& metrics) {
  if (ranks.size() == 1) return;
  const size_t count = metrics.size();
  metric_sums.resize(count);
  metric_sums.push_back(loss);  // so that one exchange does for all
  metric_sums.push_back(static_cast<double>(samples));
  ranks.sum(metric_sums);
  loss = metric_sums[count];
  samples = static_cast<int64_t>(metric_sums[count + 1]);
  metric_sums.resize(count);
}

Scores Tally::means(const std::vector<Metric>& metrics) const {
  const auto count = static_cast<double>(samples);
  Scores scores{.samples = samples, .loss = loss / count};
  for (size_t i = 0; i < metrics.size(); ++i) {
    scores.metrics.emplace_back(metrics[i].name, metric_sums.at(i) / count);
  }
  return scores;
}

double loss_of(const StepResult& result) {
  if (result.loss.numel() != 1) {
    fail("loss", "it must be one number, the mean over the batch, not {}", result.loss.shape());
  }
  return result.loss.item<double>();
}

void check_metrics(std::string_view op, const std::vector<Metric>& metrics) {
  std::set<std::string_view> taken{"", "loss"};
  for (const Metric& metric : metrics) {
    if (!metric.measure) fail(op, "the metric \"{}\" has no function", metric.name);
    if (!taken.insert(metric.name).second) {
      fail(op, "each metric needs a name of its own, and \"{}\" is not one", metric.name);
    }
  }
}

}  // namespace tapegrad
