#pragma once

#include <tapegrad/tensor/kernels/window.hpp>

// A convolution ties together images x [N, in, H, W], a weight [out, in / groups, kH, kW] and
// images y [N, out, H', W']. Each kernel gives one of them from the other two, so they are each
// other's gradients. A bias may be undefined.
namespace tapegrad::kernels {

struct Convolution {
  Window window;
  int64_t groups;
  Size2d x_size, y_size;
};

Tensor conv(const Convolution& c, const Tensor& x, const Tensor& weight, const Tensor& bias);
Tensor conv_transposed(const Convolution& c, const Tensor& y, const Tensor& weight,
                       const Tensor& bias);

struct ConvGradients {
  Tensor weight;
  Tensor bias;  ///< the sum of each channel of y, which the same pass yields
};
ConvGradients conv_weight_gradient(const Convolution& c, const Tensor& x, const Tensor& y);

}  // namespace tapegrad::kernels
