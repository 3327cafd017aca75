#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

// These normalise over the last axes of `x`, which must be `normalized_shape`. A weight or a bias
// has that shape, or is undefined.
namespace tapegrad {

/// (x - mean) / √(variance + eps) · weight + bias.
Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);

/// x / √(mean(x²) + eps) · weight. By default `eps` is the machine epsilon of the dtype.
Tensor rms_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight = {},
                std::optional<double> eps = {});

}  // namespace tapegrad
