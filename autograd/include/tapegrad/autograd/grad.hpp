#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>
#include <vector>

// Derivatives of a function by its arguments, and by nothing else that it uses. Where it ignores an
// argument they are zeros. An open tape records them, so they can be differentiated in turn.
namespace tapegrad {

using TensorFunction = std::function<Tensor(const Tensor&)>;
using TensorListFunction = std::function<Tensor(const std::vector<Tensor>&)>;
using MultiOutputFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

/// The function that gives the gradient of one-element `f`.
TensorFunction grad(TensorFunction f);

/// The gradients of `sum(f(inputs) * weights)` by each input, with `weights` held fixed. An
/// undefined or integer input gives an undefined gradient.
std::vector<Tensor> vjp(const TensorListFunction& f, const std::vector<Tensor>& inputs,
                        const Tensor& weights);
/// The same for several outputs, each with its weights.
std::vector<Tensor> vjp(const MultiOutputFunction& f, const std::vector<Tensor>& inputs,
                        std::span<const Tensor> weights);

/// How `f(x)` changes as `x` moves along `direction`: the Jacobian times that direction.
Tensor jvp(const TensorFunction& f, const Tensor& x, const Tensor& direction);

/// The derivative of each element of `f(x)` by each of `x`: the axes of `f(x)`, then those of `x`.
/// It calls `f` once, and walks back once for each element of the result.
Tensor jacobian(const TensorFunction& f, const Tensor& x);

/// The second derivatives of one-element `f`, with the axes of `x` twice.
Tensor hessian(const TensorFunction& f, const Tensor& x);

}  // namespace tapegrad
