#pragma once

#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/random.hpp>

#include <cmath>

namespace tapegrad::nn {

/// Uniform within ±1/√fan_in, which is how PyTorch starts most weights and biases.
inline Tensor uniform_parameter(const Shape& shape, int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  return parameter(rand(shape) * (2 * bound) - bound);
}

}  // namespace tapegrad::nn
