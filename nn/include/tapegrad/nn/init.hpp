#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Each of these overwrites a tensor in place, so a parameter keeps its identity and its ties.
namespace tapegrad::nn::init {

void constant(const Tensor& x, double value);
void zeros(const Tensor& x);
void ones(const Tensor& x);
void uniform(const Tensor& x, double low = 0, double high = 1);
void normal(const Tensor& x, double mean = 0, double std = 1);

// The rest are for weights [out, in, ...]. Further axes multiply both the fan-in and the fan-out.

/// Variance gain² · 2 / (fan_in + fan_out).
void xavier_uniform(const Tensor& weight, double gain = 1);
void xavier_normal(const Tensor& weight, double gain = 1);

enum class Fan { in, out };

struct KaimingOptions {
  double negative_slope = 0;  ///< of the leaky ReLU that follows: 0 for ReLU, 1 for no activation
  Fan mode = Fan::in;         ///< `in` preserves the variance of values, `out` of gradients
};

/// Variance 2 / ((1 + negative_slope²) · fan).
void kaiming_uniform(const Tensor& weight, KaimingOptions options = {});
void kaiming_normal(const Tensor& weight, KaimingOptions options = {});

/// `gain` times a random matrix [out, all the rest] with orthonormal rows, or columns if it is
/// tall.
void orthogonal(const Tensor& weight, double gain = 1);

}  // namespace tapegrad::nn::init
