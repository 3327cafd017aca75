#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/nn/walk.hpp>
#include <tapegrad/train/evaluate.hpp>

#include "tally.hpp"

namespace tapegrad {
namespace {

void for_each_batch(nn::Module& model, EvaluationData& samples,
                    const std::function<void(const data::Batch&)>& body) {
  const nn::ModeScope evaluating(model, false);
  const NoGrad no_grad;
  for (const data::Batch& batch : samples.loader) body(batch);
}

}  // namespace

Scores evaluate(nn::Layer& model, const Loss& loss, EvaluationData samples,
                const EvaluateOptions& options) {
  return evaluate(model, make_step(model, loss), std::move(samples), options);
}

Scores evaluate(nn::Module& model, const Step& step, EvaluationData samples,
                const EvaluateOptions& options) {
  check_metrics("evaluate", options.metrics);
  Tally tally;
  for_each_batch(model, samples,
                 [&](const data::Batch& batch) { tally.add(batch, step(batch), options.metrics); });
  return tally.means(options.metrics);
}

Tensor predict(nn::Layer& model, EvaluationData samples) {
  std::vector<Tensor> outputs;
  for_each_batch(model, samples,
                 [&](const data::Batch& batch) { outputs.push_back(model(batch.inputs)); });
  return cat(outputs);
}

}  // namespace tapegrad
