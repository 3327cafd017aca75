#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

Tensor relu(const Tensor& x);
/// x held between 0 and 6.
Tensor relu6(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
/// `leaky_relu` with slopes that can be learned: one in all, or one for each entry of axis 1.
Tensor prelu(const Tensor& x, const Tensor& weight);
/// x where it is positive, and alpha · (exp(x) - 1) elsewhere.
Tensor elu(const Tensor& x, double alpha = 1);

enum class GeluApproximation { none, tanh };
/// x times the probability that a standard normal number lies below it.
Tensor gelu(const Tensor& x, GeluApproximation approximate = GeluApproximation::none);
/// x · sigmoid(x).
Tensor silu(const Tensor& x);
/// x · tanh(softplus(x)).
Tensor mish(const Tensor& x);
/// x · hardsigmoid(x).
Tensor hardswish(const Tensor& x);
/// log(1 + exp(beta · x)) / beta, which never overflows.
Tensor softplus(const Tensor& x, double beta = 1);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
/// relu6(x + 3) / 6.
Tensor hardsigmoid(const Tensor& x);
/// log(sigmoid(x)), which never overflows.
Tensor logsigmoid(const Tensor& x);

Tensor softmax(const Tensor& x, Axis axis);
Tensor log_softmax(const Tensor& x, Axis axis);

/// If `training`, zeroes each element with probability `p` and scales the rest by 1 / (1 - p).
Tensor dropout(const Tensor& x, double p = 0.5, bool training = true);

}  // namespace tapegrad
