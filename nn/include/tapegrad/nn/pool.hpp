#pragma once

#include <tapegrad/autograd/ops/pool.hpp>
#include <tapegrad/nn/module.hpp>

// Pooling and resizing as layers.
namespace tapegrad::nn {

struct MaxPool1d : StatelessLayer {
  explicit MaxPool1d(Integer kernel_size, const MaxPoolOptions<Integer>& options = {})
      : kernel_size(kernel_size), options(options) {}
  Tensor forward(const Tensor& x) const override { return max_pool1d(x, kernel_size, options); }
  Integer kernel_size;
  MaxPoolOptions<Integer> options;
};

struct MaxPool2d : StatelessLayer {
  explicit MaxPool2d(Size2d kernel_size, const MaxPoolOptions<Size2d>& options = {})
      : kernel_size(kernel_size), options(options) {}
  Tensor forward(const Tensor& x) const override { return max_pool2d(x, kernel_size, options); }
  Size2d kernel_size;
  MaxPoolOptions<Size2d> options;
};

struct AvgPool1d : StatelessLayer {
  explicit AvgPool1d(Integer kernel_size, const AvgPoolOptions<Integer>& options = {})
      : kernel_size(kernel_size), options(options) {}
  Tensor forward(const Tensor& x) const override { return avg_pool1d(x, kernel_size, options); }
  Integer kernel_size;
  AvgPoolOptions<Integer> options;
};

struct AvgPool2d : StatelessLayer {
  explicit AvgPool2d(Size2d kernel_size, const AvgPoolOptions<Size2d>& options = {})
      : kernel_size(kernel_size), options(options) {}
  Tensor forward(const Tensor& x) const override { return avg_pool2d(x, kernel_size, options); }
  Size2d kernel_size;
  AvgPoolOptions<Size2d> options;
};

struct AdaptiveAvgPool1d : StatelessLayer {
  explicit AdaptiveAvgPool1d(Integer output_size) : output_size(output_size) {}
  Tensor forward(const Tensor& x) const override { return adaptive_avg_pool1d(x, output_size); }
  Integer output_size;
};

struct AdaptiveAvgPool2d : StatelessLayer {
  explicit AdaptiveAvgPool2d(Size2d output_size) : output_size(output_size) {}
  AdaptiveAvgPool2d(Integer height, Integer width) : output_size(height, width) {}
  Tensor forward(const Tensor& x) const override { return adaptive_avg_pool2d(x, output_size); }
  Size2d output_size;
};

/// `interpolate` as a layer: `nn::Upsample{{.scale_factor = 2}}`.
struct Upsample : StatelessLayer {
  explicit Upsample(const InterpolateOptions& options) : options(options) {}
  Tensor forward(const Tensor& x) const override { return interpolate(x, options); }
  InterpolateOptions options;
};

}  // namespace tapegrad::nn
