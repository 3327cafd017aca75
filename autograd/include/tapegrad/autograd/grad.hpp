#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>
#include <vector>

namespace tapegrad {

using TensorFunction = std::function<Tensor(const Tensor&)>;
using TensorListFunction = std::function<Tensor(const std::vector<Tensor>&)>;

/// The function that gives the gradient of one-element `f` by its argument, and by nothing else.
/// Where `f` ignores its argument the gradient is zeros.
TensorFunction grad(TensorFunction f);

/// The gradients of `sum(f(inputs) * weights)` by each input, with `weights` held fixed. An
/// undefined or integer input gives an undefined gradient.
std::vector<Tensor> vjp(const TensorListFunction& f, const std::vector<Tensor>& inputs,
                        const Tensor& weights);

}  // namespace tapegrad
