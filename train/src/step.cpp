#include <tapegrad/train/step.hpp>

namespace tapegrad {

Step make_step(const nn::Layer& model, Loss loss) {
  return [&model, loss = std::move(loss)](const data::Batch& batch) {
    Tensor outputs = model(batch.inputs);
    Tensor mean_loss = loss(outputs, batch.targets);
    return StepResult(std::move(mean_loss), std::move(outputs));
  };
}

}  // namespace tapegrad
