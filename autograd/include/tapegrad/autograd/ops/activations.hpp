#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

Tensor relu(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);

Tensor softmax(const Tensor& x, Axis axis);
Tensor log_softmax(const Tensor& x, Axis axis);

/// If `training`, zeroes each element with probability `p` and scales the rest by 1 / (1 - p).
Tensor dropout(const Tensor& x, double p = 0.5, bool training = true);

}  // namespace tapegrad
