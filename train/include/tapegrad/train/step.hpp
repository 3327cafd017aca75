#pragma once

#include <tapegrad/data/dataset.hpp>
#include <tapegrad/nn/module.hpp>

#include <functional>

namespace tapegrad {

/// Any function from outputs and targets to their mean loss.
struct Loss : std::function<Tensor(const Tensor& outputs, const Tensor& targets)> {
  using function::function;
  /// One of the library's, such as `cross_entropy`, with its default options.
  template <class Options>
  Loss(Tensor (*loss)(const Tensor&, const Tensor&, Options))
      : function([loss](const Tensor& outputs, const Tensor& targets) {
          return loss(outputs, targets, {});
        }) {}
};

/// What a model makes of one batch. A loss alone will do where there are no metrics.
struct StepResult {
  StepResult(Tensor loss, Tensor outputs = {})
      : loss(std::move(loss)), outputs(std::move(outputs)) {}
  Tensor loss;     ///< the mean over the batch
  Tensor outputs;  ///< what metrics are given
};

/// The forward pass of a model that is not a Layer, or of a loss that needs more than its outputs.
using Step = std::function<StepResult(const data::Batch& batch)>;

/// The step `loss(model(inputs), targets)`. The model must outlive it.
Step make_step(const nn::Layer& model, Loss loss);

}  // namespace tapegrad
