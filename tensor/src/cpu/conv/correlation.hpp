#pragma once

#include <tapegrad/tensor/kernels/conv.hpp>

#include "cpu/conv/images.hpp"

// The two computations that every convolution kernel comes down to.
namespace tapegrad::cpu {

/// A window sliding over x [N, in, H, W], with any strides, and a pixel of y [N, out, H', W'] for
/// each of its places. The channels of y are adjacent. Here padding may be negative.
struct Correlation {
  int64_t inputs_per_group() const { return x.shape()[1] / groups; }
  int64_t outputs_per_group() const { return y.shape()[1] / groups; }
  bool is_depthwise() const {
    return groups > 1 && inputs_per_group() == 1 && outputs_per_group() == 1;
  }
  /// Whether Winograd's method applies, and is faster.
  bool suits_winograd() const;

  Tensor x, y;
  Window window;
  int64_t groups;
};

/// Fills y from `filters` [groups, out / groups, in / groups, kH, kW], whose strides may be
/// negative, and from a packed `bias`, if that is defined. Only the dense kernels take an x that is
/// not packed with its channels last.
void correlate_dense(const Correlation& c, const Tensor& filters, const Tensor& bias);
void correlate_winograd(const Correlation& c, const Tensor& filters, const Tensor& bias);
void correlate_depthwise(const Correlation& c, const Tensor& filters, const Tensor& bias);

/// Fills the `gradients` of the weight and the bias, given a packed y.
void weight_gradient_dense(const Correlation& c, const kernels::ConvGradients& gradients);
void weight_gradient_winograd(const Correlation& c, const kernels::ConvGradients& gradients);
void weight_gradient_depthwise(const Correlation& c, const kernels::ConvGradients& gradients);

/// Into how many runs to cut `items` of y, each run to be summed apart. That fixes the order of
/// addition, so it depends on shapes alone.
int64_t count_partial_sums(const Correlation& c, int64_t items);

}  // namespace tapegrad::cpu
