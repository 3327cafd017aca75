#include <tapegrad/autograd/grad.hpp>
#include <tapegrad/tensor/create.hpp>

#include "engine/recording.hpp"

namespace tapegrad {
namespace {

// Undefined `weights` ask for the gradient of a one-element output.
std::vector<Tensor> differentiate(const TensorListFunction& f, const std::vector<Tensor>& inputs,
                                  const Tensor& weights) {
  const auto is_differentiable = [](const Tensor& x) {
    return x.defined() && is_floating(x.dtype());
  };
  std::vector<Tensor> arguments = inputs;
  Gradients gradients;
  {
    Tape tape({.track_parameters = false});
    for (Tensor& x : arguments) {
      if (!is_differentiable(x)) continue;
      // A new identity tells the argument apart from the same tensor captured by `f`.
      x = record("argument", x, wrt(x, std::identity()));
      tape.watch(x);
    }
    const Tensor output = f(arguments);
    require_floating("grad", output);
    if (tape.tracks(output))
      gradients = weights.defined() ? tape.gradients(output, weights) : tape.gradients(output);
  }

  std::vector<Tensor> result(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor& x = arguments[i];
    if (is_differentiable(x))
      result[i] = gradients.contains(x) ? gradients[x] : detail::tied_to(x, zeros_like(x));
  }
  return result;
}

}  // namespace

TensorFunction grad(TensorFunction f) {
  return [f = std::move(f)](const Tensor& x) {
    require_floating("grad", x);
    return differentiate([&](const std::vector<Tensor>& inputs) { return f(inputs[0]); }, {x},
                         {})[0];
  };
}

std::vector<Tensor> vjp(const TensorListFunction& f, const std::vector<Tensor>& inputs,
                        const Tensor& weights) {
  return differentiate(f, inputs, weights);
}

}  // namespace tapegrad
