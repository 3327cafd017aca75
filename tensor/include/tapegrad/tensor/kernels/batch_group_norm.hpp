#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Batch and group normalisation of x [N, C, ...]. Weight and bias are [C], or undefined.
namespace tapegrad::kernels {

/// f64 [1, groups] over the whole batch, or [N, groups] for each sample. The variance is biased.
struct ChannelMoments {
  Tensor mean, variance;
};

/// `eps` is not added, but says how small a variance still matters. One too large for f64 is NaN.
ChannelMoments channel_moments(const Tensor& x, int64_t groups, bool per_sample, double eps);

/// (x - mean) / √(variance + eps) · weight + bias.
Tensor batch_group_norm(const Tensor& x, const ChannelMoments& moments, double eps,
                        const Tensor& weight, const Tensor& bias);

struct BatchGroupNormGradients {
  Tensor x, weight, bias;
};

/// `through_moments` says that they were computed from x, so that its gradient flows through them.
BatchGroupNormGradients batch_group_norm_backward(const Tensor& g, const Tensor& x,
                                                  const ChannelMoments& moments, double eps,
                                                  const Tensor& weight, bool through_moments);

}  // namespace tapegrad::kernels
