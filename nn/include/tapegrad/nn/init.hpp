#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Each of these overwrites a tensor in place, so a parameter keeps its identity and its ties.
namespace tapegrad::nn::init {

void constant(const Writable& x, double value);
void zeros(const Writable& x);
void ones(const Writable& x);
void uniform(const Writable& x, double low = 0, double high = 1);
void normal(const Writable& x, double mean = 0, double std = 1);

// The rest are for weights [out, in, ...]. Further axes multiply both the fan-in and the fan-out.

/// Variance gain² · 2 / (fan_in + fan_out).
void xavier_uniform(const Writable& weight, double gain = 1);
void xavier_normal(const Writable& weight, double gain = 1);

enum class Fan { in, out };

struct KaimingOptions {
  double negative_slope = 0;  ///< of the leaky ReLU that follows: 0 for ReLU, 1 for no activation
  Fan mode = Fan::in;         ///< `in` preserves the variance of values, `out` of gradients
};

/// Variance 2 / ((1 + negative_slope²) · fan).
void kaiming_uniform(const Writable& weight, KaimingOptions options = {});
void kaiming_normal(const Writable& weight, KaimingOptions options = {});

/// `gain` times a random matrix [out, all the rest] with orthonormal rows, or columns if it is
/// tall.
void orthogonal(const Writable& weight, double gain = 1);

}  // namespace tapegrad::nn::init
