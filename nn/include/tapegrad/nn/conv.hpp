#pragma once

#include <tapegrad/autograd/ops/conv.hpp>
#include <tapegrad/nn/module.hpp>

// Weights and biases start uniform within ±1/√(weight.numel() / weight.size(0)), as in PyTorch.
namespace tapegrad::nn {

template <class Size>
struct ConvLayerOptions {
  OptionsNeedNames need_names{};
  Size stride = 1;
  Size padding = 0;
  Size dilation = 1;
  Integer groups = 1;
  bool bias = true;
};
using Conv1dOptions = ConvLayerOptions<Integer>;
using Conv2dOptions = ConvLayerOptions<Size2d>;

struct ConvTranspose2dOptions {
  OptionsNeedNames need_names{};
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d output_padding = 0;
  Integer groups = 1;
  bool bias = true;
  Size2d dilation = 1;
};

/// What the three convolution layers hold.
class ConvLayer : public Layer {
 public:
  void visit(Visitor& v) override;

  Tensor weight;
  Tensor bias;  ///< [out_channels], or undefined

 protected:
  ConvLayer(const Shape& weight_shape, int64_t out_channels, bool has_bias);
};

/// Its weight is [out_channels, in_channels / groups, kernel_size].
class Conv1d : public ConvLayer {
 public:
  Conv1d(Integer in_channels, Integer out_channels, Integer kernel_size,
         const Conv1dOptions& options = {});
  Tensor forward(const Tensor& x) const override;

 private:
  ConvOptions<Integer> options_;
};

/// Its weight is [out_channels, in_channels / groups, kernel height, kernel width].
class Conv2d : public ConvLayer {
 public:
  Conv2d(Integer in_channels, Integer out_channels, Size2d kernel_size,
         const Conv2dOptions& options = {});
  Tensor forward(const Tensor& x) const override;

 private:
  ConvOptions<Size2d> options_;
};

/// Its weight is [in_channels, out_channels / groups, kernel height, kernel width].
class ConvTranspose2d : public ConvLayer {
 public:
  ConvTranspose2d(Integer in_channels, Integer out_channels, Size2d kernel_size,
                  const ConvTranspose2dOptions& options = {});
  Tensor forward(const Tensor& x) const override;

 private:
  ConvTransposeOptions options_;
};

}  // namespace tapegrad::nn
