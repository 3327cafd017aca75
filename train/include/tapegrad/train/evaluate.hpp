#pragma once

#include <tapegrad/data/loader.hpp>
#include <tapegrad/train/metrics.hpp>
#include <tapegrad/train/ranks.hpp>
#include <tapegrad/train/step.hpp>

// These run in evaluation mode and record nothing. They do not write to the model, so several
// threads may call them on one model at once.
namespace tapegrad {

/// Samples to judge a model by: a data set, or a loader if you want to choose the batches.
struct EvaluationData {
  EvaluationData(data::Dataset samples)
      : loader(std::move(samples), {.batch_size = 256, .seed = 0}) {}
  EvaluationData(data::DataLoader loader) : loader(std::move(loader)) {}
  data::DataLoader loader;
};

struct EvaluateOptions {
  std::vector<Metric> metrics{};
  /// If given, they divide the batches among them, and all get the scores of all samples.
  Ranks* ranks = nullptr;
};

Scores evaluate(const nn::Layer& model, const Loss& loss, EvaluationData samples,
                const EvaluateOptions& options = {});
Scores evaluate(const nn::Module& model, const Step& step, EvaluationData samples,
                const EvaluateOptions& options = {});

/// The model's outputs for every sample, joined along the first axis.
Tensor predict(const nn::Layer& model, EvaluationData samples);
/// The same for a model that is not a Layer, or that takes a batch's extras too.
Tensor predict(const nn::Module& model,
               const std::function<Tensor(const data::Batch& batch)>& forward,
               EvaluationData samples);

}  // namespace tapegrad
