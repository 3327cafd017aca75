#include "tally.hpp"

#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <optional>
#include <set>

namespace tapegrad {
namespace {

/// Every sum but that of the samples, in one order for all tallies of one layout.
template <class Sums>
auto sums_of(Sums& tally) {
  std::vector sums{&tally.loss};
  for (auto& sum : tally.metric_sums) sums.push_back(&sum);
  for (auto& sum : tally.metric_weights) sums.push_back(&sum);
  for (auto& term : tally.terms) {
    sums.insert(sums.end(), {&term.total, &term.weight, &term.value, &term.factor, &term.product});
  }
  return sums;
}

void make_room_for_metrics(Tally& tally, size_t count) {
  tally.metric_sums.resize(count);
  tally.metric_weights.resize(count);
}

double factor_of(const WeightedMean& mean, const Tensor& loss) {
  if (loss.is(mean.value)) return 1;
  if (!mean.derivative) return 0;
  // The backward pass of a shard starts from its share of the batch.
  return *mean.derivative / (current_shard() != nullptr ? current_shard()->share() : 1);
}

}  // namespace

StepOutcome run_step(const Step& step, const data::Batch& batch,
                     std::span<const double> replacements) {
  std::optional<StepResult> result;
  auto means = collect_weighted_means([&] { result = step(batch); }, replacements);
  return {std::move(*result), std::move(means)};
}

void Tally::add(const data::Batch& batch, const StepOutcome& step,
                const std::vector<Metric>& metrics) {
  const StepResult& result = step.result;
  if (!metrics.empty() && !result.outputs.defined()) {
    fail("metrics", "\"{}\" needs the model's outputs: return {{loss, outputs}} from the step",
         metrics.front().name);
  }
  const auto size = static_cast<double>(batch.inputs.size(0));
  samples += batch.inputs.size(0);
  loss += size * loss_of(result);

  terms.resize(std::max(terms.size(), step.means.size()));
  for (size_t i = 0; i < step.means.size(); ++i) {
    const WeightedMean& mean = step.means[i];
    const double value = mean.value.item<double>(), factor = factor_of(mean, result.loss);
    terms[i].total += mean.total;
    terms[i].weight += mean.weight;
    terms[i].value += size * value;
    terms[i].factor += size * factor;
    terms[i].product += size * factor * value;
  }

  make_room_for_metrics(*this, metrics.size());
  const NoGrad no_grad;
  for (size_t i = 0; i < metrics.size(); ++i) {
    double value = 0;
    const std::vector<WeightedMean> means =
        collect_weighted_means([&] { value = metrics[i].measure(result.outputs, batch.targets); });
    const double weight = means.size() == 1 ? means[0].weight : size;
    if (weight != 0) metric_sums[i] += weight * value;
    metric_weights[i] += weight;
  }
}

void Tally::add(const Tally& other) {
  samples += other.samples;
  make_room_for_metrics(*this, other.metric_sums.size());
  terms.resize(std::max(terms.size(), other.terms.size()));
  const std::vector<double*> sums = sums_of(*this);
  const std::vector<const double*> added = sums_of(other);
  for (size_t i = 0; i < added.size(); ++i) *sums[i] += *added[i];
}

void Tally::sum_over(Ranks& ranks, const std::vector<Metric>& metrics) {
  if (ranks.size() == 1) return;
  make_room_for_metrics(*this, metrics.size());
  const std::vector<double*> sums = sums_of(*this);
  std::vector<double> values;  // so that one exchange does for all
  for (const double* sum : sums) values.push_back(*sum);
  values.push_back(static_cast<double>(samples));
  ranks.sum(values);
  for (size_t i = 0; i < sums.size(); ++i) *sums[i] = values[i];
  samples = static_cast<int64_t>(values.back());
}

Scores Tally::means(const std::vector<Metric>& metrics) const {
  double sum = loss;
  for (const TermSums& term : terms) {
    if (term.factor != 0 && std::isfinite(loss)) sum += term.factor * term.mean() - term.product;
  }
  Scores scores{.samples = samples, .loss = sum / static_cast<double>(samples)};
  for (size_t i = 0; i < metrics.size(); ++i) {
    scores.metrics.emplace_back(metrics[i].name, metric_sums.at(i) / metric_weights.at(i));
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
