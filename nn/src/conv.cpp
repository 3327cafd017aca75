#include <tapegrad/nn/conv.hpp>
#include <tapegrad/tensor/kernels/window.hpp>

#include "default_init.hpp"

namespace tapegrad::nn {
namespace {

// [whole, split / groups, height, width]. Bad settings are refused here rather than at first use.
template <class Options>
Shape weight_shape(std::string_view layer, int64_t whole, int64_t split, Size2d kernel,
                   const Options& options) {
  const int64_t groups = options.groups;
  if (whole < 1 || split < 1 || groups < 1 || whole % groups != 0 || split % groups != 0) {
    fail(layer, "the channel counts {} and {} must be positive multiples of groups = {}",
         std::min(whole, split), std::max(whole, split), groups);
  }
  const kernels::Window window(layer, kernel, options.stride, options.padding, options.dilation);
  return {whole, split / groups, window.rows.size, window.columns.size};
}

template <class Size>
ConvOptions<Size> op_options(const ConvLayerOptions<Size>& options) {
  return {.stride = options.stride,
          .padding = options.padding,
          .dilation = options.dilation,
          .groups = options.groups};
}

}  // namespace

ConvLayer::ConvLayer(const Shape& weight_shape, int64_t out_channels, bool has_bias) {
  const int64_t fan_in = weight_shape.numel() / weight_shape[0];
  weight = uniform_parameter(weight_shape, fan_in);
  if (has_bias) bias = uniform_parameter({out_channels}, fan_in);
}

void ConvLayer::visit(Visitor& v) {
  v("weight", weight);
  v("bias", bias);
}

Conv1d::Conv1d(Integer in_channels, Integer out_channels, Integer kernel_size,
               const Conv1dOptions& options)
    : ConvLayer(
          weight_shape("Conv1d", out_channels, in_channels, kernel_size, options).subrange(0, 3),
          out_channels, options.bias),
      options_(op_options(options)) {}

Tensor Conv1d::forward(const Tensor& x) const { return conv1d(x, weight, bias, options_); }

Conv2d::Conv2d(Integer in_channels, Integer out_channels, Size2d kernel_size,
               const Conv2dOptions& options)
    : ConvLayer(weight_shape("Conv2d", out_channels, in_channels, kernel_size, options),
                out_channels, options.bias),
      options_(op_options(options)) {}

Tensor Conv2d::forward(const Tensor& x) const { return conv2d(x, weight, bias, options_); }

ConvTranspose2d::ConvTranspose2d(Integer in_channels, Integer out_channels, Size2d kernel_size,
                                 const ConvTranspose2dOptions& options)
    : ConvLayer(weight_shape("ConvTranspose2d", in_channels, out_channels, kernel_size, options),
                out_channels, options.bias),
      options_{.stride = options.stride,
               .padding = options.padding,
               .output_padding = options.output_padding,
               .groups = options.groups,
               .dilation = options.dilation} {}

Tensor ConvTranspose2d::forward(const Tensor& x) const {
  return conv_transpose2d(x, weight, bias, options_);
}

}  // namespace tapegrad::nn
