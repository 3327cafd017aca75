#include <tapegrad/autograd/ops/conv.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/kernels/conv.hpp>

#include "as_images.hpp"

namespace tapegrad {
namespace {

using kernels::Convolution;
using kernels::image_size;
using kernels::Window;

Tensor convolve(std::string_view op, const Convolution& c, const Tensor& x, const Tensor& weight,
                const Tensor& bias = {});

std::array<Attribute, 5> attributes_of(const Convolution& c) {
  const auto [size, stride, padding, dilation] = window_attributes(c.window);
  return {size, stride, padding, dilation, {"groups", c.groups}};
}

Tensor sum_each_channel(const Tensor& images) { return sum(images, {0, 2, 3}); }

Tensor convolve_transposed(std::string_view op, const Convolution& c, const Tensor& y,
                           const Tensor& weight, const Tensor& bias = {});

// Records `value` as the weight's gradient, given x and y.
Tensor as_weight_gradient(Tensor value, const Convolution& c, const Tensor& x, const Tensor& y) {
  constexpr std::string_view op = "conv_backward";
  return record(op, std::move(value),
                wrt(x, [=](const Tensor& g) { return convolve_transposed(op, c, y, g); }),
                wrt(y, [=](const Tensor& g) { return convolve(op, c, x, g); }));
}

Tensor convolve_transposed(std::string_view op, const Convolution& c, const Tensor& y,
                           const Tensor& weight, const Tensor& bias) {
  const auto of_weight = [c, y](const Tensor& g) {
    return as_weight_gradient(kernels::conv_weight_gradient(c, g, y).weight, c, g, y);
  };
  return record(
      {op, attributes_of(c)}, kernels::conv_transposed(c, y, weight, bias),
      wrt(y, [c, weight](const Tensor& g) { return convolve("conv_backward", c, g, weight); }),
      wrt(weight, of_weight), wrt(bias, sum_each_channel));
}

Tensor convolve(std::string_view op, const Convolution& c, const Tensor& x, const Tensor& weight,
                const Tensor& bias) {
  const auto rule = [c, x, weight](const Backward& backward) {
    const Tensor& g = backward.gradient;
    std::vector<Tensor> found(3);
    if (backward.wanted[1]) {
      kernels::ConvGradients sums = kernels::conv_weight_gradient(c, x, g);
      found[1] = as_weight_gradient(std::move(sums.weight), c, x, g);
      if (backward.wanted[2] && sums.bias.defined()) {
        found[2] = record("conv_backward", std::move(sums.bias),
                          wrt(g, [shape = g.shape()](const Tensor& h) {
                            return expand(reshape(h, {shape[1], 1, 1}), shape);
                          }));
      }
    }
    if (backward.wanted[2] && !found[2].defined()) found[2] = sum_each_channel(g);
    if (backward.wanted[0]) found[0] = convolve_transposed("conv_backward", c, g, weight);
    return found;
  };
  return record({op, attributes_of(c)}, kernels::conv(c, x, weight, bias), {x, weight, bias}, rule,
                {.keep_outputs = false});
}

void check_operands(std::string_view op, int spatial_axes, bool transposed, const Tensor& x,
                    const Tensor& weight, const Tensor& bias, int64_t groups) {
  require_images(op, x, spatial_axes);
  if (weight.dim() != spatial_axes + 2 || weight.numel() == 0)
    fail(op, "weight {} must have {} axes, none of them empty", weight.shape(), spatial_axes + 2);
  if (groups < 1 || weight.size(0) % groups != 0)
    fail(op, "weight {} cannot be split into {} groups", weight.shape(), groups);
  const int64_t whole = weight.size(0), grouped = weight.size(1) * groups;
  const int64_t in = transposed ? whole : grouped, out = transposed ? grouped : whole;
  if (x.size(-spatial_axes - 1) != in) {
    fail(op, "input {} does not match weight {}, which takes {} channels", x.shape(),
         weight.shape(), in);
  }
  require_same_dtype(op, x, weight);
  if (!bias.defined()) return;
  if (bias.shape() != Shape{out})
    fail(op, "bias {} does not match weight {}", bias.shape(), weight.shape());
  require_same_dtype(op, x, bias);
}

Tensor convolve_images(std::string_view op, int spatial_axes, const Tensor& x, const Tensor& weight,
                       const Tensor& bias, const ConvOptions<Size2d>& options) {
  const Window window(op, image_size(weight), options.stride, options.padding, options.dilation);
  return as_images(x, spatial_axes, [&](const Tensor& images) {
    const Size2d size = image_size(images);
    return convolve(op, {window, options.groups, size, window.output_size(op, size)}, images,
                    weight, bias);
  });
}

int64_t transposed_size(std::string_view op, const kernels::WindowAxis& axis, int64_t input,
                        int64_t extra) {
  if (extra < 0 || extra >= std::max(axis.stride, axis.dilation)) {
    fail(op, "output_padding {} must be at least 0, and less than stride {} or dilation {}", extra,
         axis.stride, axis.dilation);
  }
  const int64_t size = (input - 1) * axis.stride + axis.extent() - 2 * axis.padding + extra;
  if (size < 1) fail(op, "padding {} leaves no output of an input of size {}", axis.padding, input);
  return size;
}

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions<Integer>& options) {
  check_operands("conv1d", 1, false, x, weight, bias, options.groups);
  return convolve_images("conv1d", 1, x, unsqueeze(weight, 2), bias,
                         {.stride = {1, options.stride},
                          .padding = {0, options.padding},
                          .dilation = {1, options.dilation},
                          .groups = options.groups});
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions<Size2d>& options) {
  check_operands("conv2d", 2, false, x, weight, bias, options.groups);
  return convolve_images("conv2d", 2, x, weight, bias, options);
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvTransposeOptions& options) {
  constexpr std::string_view op = "conv_transpose2d";
  check_operands(op, 2, true, x, weight, bias, options.groups);
  const Window window(op, image_size(weight), options.stride, options.padding, options.dilation);
  const Size2d input = image_size(x), extra = options.output_padding;
  const Size2d output{transposed_size(op, window.rows, input.height, extra.height),
                      transposed_size(op, window.columns, input.width, extra.width)};
  return as_images(x, 2, [&](const Tensor& images) {
    return convolve_transposed(op, {window, options.groups, output, input}, images, weight, bias);
  });
}

}  // namespace tapegrad
