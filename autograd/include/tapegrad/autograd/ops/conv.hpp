#pragma once

#include <tapegrad/tensor/size2d.hpp>
#include <tapegrad/tensor/tensor.hpp>

// Inputs may lack the batch axis, and have any strides. Results have PyTorch's shapes, and lie in
// memory with the channels last.
namespace tapegrad {

template <class Size>
struct ConvOptions {
  OptionsNeedNames need_names{};
  Size stride = 1;
  Size padding = 0;  ///< zeros on each side
  Size dilation = 1;
  Integer groups = 1;
};

struct ConvTransposeOptions {
  OptionsNeedNames need_names{};
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d output_padding = 0;  ///< extra rows at the bottom and columns on the right
  Integer groups = 1;
  Size2d dilation = 1;
};

/// x is [N, in, L], weight [out, in / groups, k] and bias [out].
Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions<Integer>& options = {});
/// x is [N, in, H, W], weight [out, in / groups, kH, kW] and bias [out].
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions<Size2d>& options = {});
/// x is [N, in, H, W], weight [in, out / groups, kH, kW] and bias [out].
Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeOptions& options = {});

}  // namespace tapegrad
