#pragma once

#include <tapegrad/tensor/tensor.hpp>

// x is [N, C, ...]. The other tensors are [C], and weight and bias may be undefined.
namespace tapegrad {

struct BatchStatisticsOptions {
  bool training = false;
  double momentum = 0.1;  ///< the share of this batch in the running statistics
  double eps = 1e-5;
};

/// Normalises each channel. In training it uses the batch's statistics, and moves the running ones
/// (if defined) towards them, in place and under a lock; otherwise it uses the running ones.
Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight = {}, const Tensor& bias = {},
                  const BatchStatisticsOptions& options = {});

/// Normalises each of `groups` runs of channels, within each sample.
Tensor group_norm(const Tensor& x, Integer groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);

}  // namespace tapegrad
