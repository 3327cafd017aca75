#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/nn/walk.hpp>
#include <tapegrad/train/data_parallel.hpp>
#include <tapegrad/train/evaluate.hpp>

#include <cmath>

#include "tally.hpp"

namespace tapegrad {
namespace {

// Each rank takes a run of whole batches, so that they are those of a single process.
void for_each_batch(data::DataLoader& loader, const Ranks& ranks,
                    const std::function<void(const data::Batch&)>& body) {
  const nn::EvalScope evaluating;
  const NoGrad no_grad;
  const ShardScope whole_batches(nullptr);
  const int64_t first = loader.size() * ranks.rank() / ranks.size();
  int64_t left = loader.size() * (ranks.rank() + 1) / ranks.size() - first;
  if (left == 0) return;
  if (ranks.size() > 1) {
    const data::LoaderPosition start = loader.next_start();
    loader.seek({start.seed, start.epoch, first * loader.options().batch_size});
  }
  for (const data::Batch& batch : loader) {
    body(batch);
    if (--left == 0) break;
  }
}

size_t largest_over(Ranks& ranks, size_t own) {
  std::vector<double> all(ranks.size());
  all[ranks.rank()] = static_cast<double>(own);
  ranks.sum(all);
  return static_cast<size_t>(std::ranges::max(all));
}

Tally tally_of(const Step& step, data::DataLoader loader, Ranks& ranks,
               const std::vector<Metric>& metrics, std::span<const double> replacements = {}) {
  Tally tally;
  for_each_batch(loader, ranks, [&](const data::Batch& batch) {
    tally.add(batch, run_step(step, batch, replacements), metrics);
  });
  tally.terms.resize(largest_over(ranks, tally.terms.size()));
  tally.sum_over(ranks, metrics);
  return tally;
}

/// Whether a weighted mean is off when averaged by samples, and enters the loss in an unknown way.
bool needs_second_pass(const Tally& tally) {
  const auto samples = static_cast<double>(tally.samples);
  return std::ranges::any_of(tally.terms, [&](const TermSums& term) {
    const double error = std::abs(term.value / samples - term.mean());
    return term.factor != samples && !(error <= 1e-12 * std::abs(term.mean()));
  });
}

}  // namespace

Scores evaluate(const nn::Layer& model, const Loss& loss, EvaluationData samples,
                const EvaluateOptions& options) {
  return evaluate(model, make_step(model, loss), std::move(samples), options);
}

Scores evaluate(const nn::Module& /*model*/, const Step& step, EvaluationData samples,
                const EvaluateOptions& options) {
  check_metrics("evaluate", options.metrics);
  Ranks& ranks = options.ranks != nullptr ? *options.ranks : single_process();
  align_loader(ranks, samples.loader);
  const Tally tally = tally_of(step, samples.loader, ranks, options.metrics);
  Scores scores = tally.means(options.metrics);
  if (needs_second_pass(tally)) {
    // This time, each weighted mean has in every batch the value that it has over all samples.
    std::vector<double> whole_means;
    for (const TermSums& term : tally.terms) whole_means.push_back(term.mean());
    const Tally again = tally_of(step, samples.loader, ranks, {}, whole_means);
    scores.loss = again.loss / static_cast<double>(again.samples);
  }
  return scores;
}

Tensor predict(const nn::Layer& model, EvaluationData samples) {
  const auto forward = [&](const data::Batch& batch) { return model(batch.inputs); };
  return predict(model, forward, std::move(samples));
}

Tensor predict(const nn::Module& /*model*/,
               const std::function<Tensor(const data::Batch&)>& forward, EvaluationData samples) {
  std::vector<Tensor> outputs;
  for_each_batch(samples.loader, single_process(),
                 [&](const data::Batch& batch) { outputs.push_back(forward(batch)); });
  return cat(outputs);
}

}  // namespace tapegrad
