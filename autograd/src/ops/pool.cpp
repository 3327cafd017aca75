#include <tapegrad/autograd/ops/pool.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/kernels/pool.hpp>

#include <cmath>

#include "as_images.hpp"

namespace tapegrad {
namespace {

using kernels::Blend;
using kernels::image_size;
using kernels::PoolChoices;
using kernels::Window;
using kernels::WindowAxis;

// Once its choices are made, max-pooling is linear, and these two are each other's gradients.
Tensor unpool(const Tensor& y, const PoolChoices& choices);

Tensor as_chosen_from(const Op& op, Tensor value, const Tensor& x, const PoolChoices& choices) {
  return record(op, std::move(value),
                wrt(x, [choices](const Tensor& g) { return unpool(g, choices); }));
}

Tensor unpool(const Tensor& y, const PoolChoices& choices) {
  constexpr std::string_view op = "max_pool_backward";
  return record(op, kernels::scatter_to_chosen(y, choices), wrt(y, [=](const Tensor& g) {
                  return as_chosen_from(op, kernels::gather_chosen(g, choices), g, choices);
                }));
}

Tensor resample(const Op& op, const Tensor& x, Blend rows, Blend columns) {
  Tensor value = kernels::resample(x, rows, columns);
  return record(op, std::move(value),
                wrt(x, [name = op.name, rows = std::move(rows),
                        columns = std::move(columns)](const Tensor& g) {
                  return resample(name, g, rows.transposed(), columns.transposed());
                }));
}

Window pooling_window(std::string_view op, Size2d size, std::optional<Size2d> stride,
                      Size2d padding, Size2d dilation) {
  const Window window(op, size, stride.value_or(size), padding, dilation);
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    if (axis.padding > axis.size / 2)
      fail(op, "padding {} must be at most half the kernel size {}", axis.padding, axis.size);
  }
  return window;
}

Tensor max_pool(std::string_view op, int spatial_axes, const Tensor& x, Size2d size,
                const MaxPoolOptions<Size2d>& options) {
  require_images(op, x, spatial_axes);
  const Window window = pooling_window(op, size, options.stride, options.padding, options.dilation);
  return as_images(x, spatial_axes, [&](const Tensor& images) {
    kernels::MaxPooled pooled = kernels::max_pool(
        images, window, window.output_size(op, image_size(images), options.ceil_mode));
    return as_chosen_from({op, window_attributes(window)}, std::move(pooled.values), images,
                          pooled.choices);
  });
}

void add_average(Blend& blend, int64_t output, int64_t begin, int64_t end, int64_t divisor) {
  for (int64_t input = begin; input < end; ++input)
    blend.terms.push_back({output, input, 1 / static_cast<double>(divisor)});
}

Blend averages(const WindowAxis& axis, int64_t inputs, int64_t outputs, bool counts_padding) {
  Blend blend{outputs, inputs};
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t start = axis.source(output, 0);
    const int64_t stop = std::min(start + axis.size, inputs + axis.padding);
    const int64_t begin = std::max<int64_t>(start, 0), end = std::min(stop, inputs);
    add_average(blend, output, begin, end, counts_padding ? stop - start : end - begin);
  }
  return blend;
}

Tensor avg_pool(std::string_view op, int spatial_axes, const Tensor& x, Size2d size,
                const AvgPoolOptions<Size2d>& options) {
  require_images(op, x, spatial_axes);
  const Window window = pooling_window(op, size, options.stride, options.padding, 1);
  return as_images(x, spatial_axes, [&](const Tensor& images) {
    const Size2d in = image_size(images), out = window.output_size(op, in, options.ceil_mode);
    const auto [kernel_size, stride, padding, dilation] = window_attributes(window);
    return resample(
        {op, {kernel_size, stride, padding, {"count_include_pad", options.count_include_pad}}},
        images, averages(window.rows, in.height, out.height, options.count_include_pad),
        averages(window.columns, in.width, out.width, options.count_include_pad));
  });
}

// Each position along an axis takes an entry in a table, so an absurd size is refused early.
int64_t checked_output_size(std::string_view op, double size) {
  if (!(size >= 1 && size <= 0x1p24))
    fail(op, "the output size must be between 1 and 2^24, not {}", size);
  return static_cast<int64_t>(size);
}

Blend adaptive_averages(std::string_view op, int64_t inputs, int64_t outputs) {
  Blend blend{checked_output_size(op, static_cast<double>(outputs)), inputs};
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t begin = output * inputs / outputs;
    const int64_t end = ((output + 1) * inputs + outputs - 1) / outputs;
    add_average(blend, output, begin, end, end - begin);
  }
  return blend;
}

Tensor adaptive_avg_pool(std::string_view op, int spatial_axes, const Tensor& x, Size2d size) {
  require_images(op, x, spatial_axes);
  return as_images(x, spatial_axes, [&](const Tensor& images) {
    if (size.height == 1 && size.width == 1) return mean(images, {2, 3}, true);
    const Size2d in = image_size(images);
    return resample(op, images, adaptive_averages(op, in.height, size.height),
                    adaptive_averages(op, in.width, size.width));
  });
}

// `step` is the distance between outputs, in inputs.
Blend nearest(int64_t inputs, int64_t outputs, double step) {
  Blend blend{outputs, inputs};
  for (int64_t output = 0; output < outputs; ++output) {
    // PyTorch rounds this in f32, which decides the pixel where the exact product is whole.
    const auto input = static_cast<int64_t>(static_cast<float>(output) * static_cast<float>(step));
    blend.terms.push_back({output, std::min(input, inputs - 1), 1});
  }
  return blend;
}

// Output 0 lies at input position `start`.
Blend linear_between(int64_t inputs, int64_t outputs, double start, double step) {
  Blend blend{outputs, inputs};
  for (int64_t output = 0; output < outputs; ++output) {
    const double position = std::clamp(start + static_cast<double>(output) * step, 0.0,
                                       static_cast<double>(inputs - 1));
    const auto before = static_cast<int64_t>(position);
    const double fraction = position - static_cast<double>(before);
    blend.terms.push_back({output, before, 1 - fraction});
    if (fraction > 0) blend.terms.push_back({output, before + 1, fraction});
  }
  return blend;
}

Blend resizing(int64_t inputs, int64_t size, const InterpolateOptions& options) {
  const auto in = static_cast<double>(inputs);
  const std::optional<double> scale = options.scale_factor;
  const int64_t outputs = checked_output_size(
      "interpolate", scale ? std::floor(in * *scale) : static_cast<double>(size));
  const auto out = static_cast<double>(outputs);
  // As in PyTorch, a scale that rounds to a copy, or to a doubling of pixels, gives just that.
  const bool is_nearest = options.mode == Interpolation::nearest;
  const bool repeats = outputs == inputs || (is_nearest && outputs == 2 * inputs);
  const double step = scale && !repeats ? 1 / *scale : in / out;
  if (is_nearest) return nearest(inputs, outputs, step);
  if (!options.align_corners) return linear_between(inputs, outputs, (step - 1) / 2, step);
  return linear_between(inputs, outputs, 0, (in - 1) / std::max(out - 1, 1.0));
}

}  // namespace

Tensor max_pool1d(const Tensor& x, Integer kernel_size, const MaxPoolOptions<Integer>& options) {
  return max_pool("max_pool1d", 1, x, {1, kernel_size},
                  {.stride = Size2d{1, options.stride.value_or(kernel_size)},
                   .padding = {0, options.padding},
                   .dilation = {1, options.dilation},
                   .ceil_mode = options.ceil_mode});
}

Tensor max_pool2d(const Tensor& x, Size2d kernel_size, const MaxPoolOptions<Size2d>& options) {
  return max_pool("max_pool2d", 2, x, kernel_size, options);
}

Tensor avg_pool1d(const Tensor& x, Integer kernel_size, const AvgPoolOptions<Integer>& options) {
  return avg_pool("avg_pool1d", 1, x, {1, kernel_size},
                  {.stride = Size2d{1, options.stride.value_or(kernel_size)},
                   .padding = {0, options.padding},
                   .ceil_mode = options.ceil_mode,
                   .count_include_pad = options.count_include_pad});
}

Tensor avg_pool2d(const Tensor& x, Size2d kernel_size, const AvgPoolOptions<Size2d>& options) {
  return avg_pool("avg_pool2d", 2, x, kernel_size, options);
}

Tensor adaptive_avg_pool1d(const Tensor& x, Integer output_size) {
  return adaptive_avg_pool("adaptive_avg_pool1d", 1, x, {1, output_size});
}

Tensor adaptive_avg_pool2d(const Tensor& x, Size2d output_size) {
  return adaptive_avg_pool("adaptive_avg_pool2d", 2, x, output_size);
}

Tensor interpolate(const Tensor& x, const InterpolateOptions& options) {
  constexpr std::string_view op = "interpolate";
  if (x.dim() != 4) fail(op, "input {} must be [N, C, H, W]", x.shape());
  require_images(op, x, 2);
  if (options.size.has_value() == options.scale_factor.has_value())
    fail(op, "give either size or scale_factor");
  if (options.align_corners && options.mode == Interpolation::nearest)
    fail(op, "align_corners needs .mode = Interpolation::bilinear");
  const Size2d in = image_size(x), size = options.size.value_or(0);
  const Attribute mode{"mode", options.mode == Interpolation::nearest ? "nearest" : "bilinear"};
  return resample({op,
                   {mode,
                    {"align_corners", options.align_corners},
                    {"scale_factor", options.scale_factor.value_or(0)}}},
                  x, resizing(in.height, size.height, options),
                  resizing(in.width, size.width, options));
}

}  // namespace tapegrad
