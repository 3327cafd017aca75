#include <tapegrad/tensor/kernels/conv.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <bit>
#include <numeric>

#include "cpu/conv/correlation.hpp"

namespace tapegrad {

bool cpu::Correlation::suits_winograd() const {
  constexpr int64_t least_tiles = 48, most_channel_pairs = 256 * 256, most_inputs = 512;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const int64_t in = x.shape()[1], out = y.shape()[1], height = y.shape()[2], width = y.shape()[3];
  const int64_t tiles = ceil_div(height, 2) * ceil_div(width, 2);
  const bool wastes_little = 2 * height * width >= 5 * tiles;  // on tiles that overhang the image
  return x.dtype() == DType::f32 && groups == 1 && is_plain(window.rows) &&
         is_plain(window.columns) && in % 16 == 0 && out % 16 == 0 && in <= most_inputs &&
         in * out <= most_channel_pairs && wastes_little && y.shape()[0] * tiles >= least_tiles;
}

int64_t cpu::count_partial_sums(const Correlation& c, int64_t items) {
  constexpr int64_t pixels_worth_a_sum = 1024, most_sums = 64, most_elements = 4 << 20;
  const int64_t channels = c.y.shape()[1];
  const int64_t sums =
      std::min({items, most_sums, c.y.numel() / channels / pixels_worth_a_sum,
                most_elements / (channels * c.inputs_per_group() * c.window.taps())});
  return std::max<int64_t>(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(sums))), 1);
}

namespace kernels {
namespace {

constexpr std::string_view op = "conv";

// The shapes of the three tensors, which must agree with those that a kernel is given.
struct Shapes {
  Shapes(const Convolution& c, const Tensor& x_or_y, int64_t in, int64_t out)
      : x{x_or_y.size(0), in, c.x_size.height, c.x_size.width},
        y{x_or_y.size(0), out, c.y_size.height, c.y_size.width} {
    if (c.groups < 1 || in < 1 || out < 1 || in % c.groups != 0 || out % c.groups != 0)
      fail(op, "{} groups do not divide {} and {} channels", c.groups, in, out);
    weight = {out, in / c.groups, c.window.rows.size, c.window.columns.size};
  }
  Shape x, y, weight;
};

Tensor packed_bias(const Tensor& bias, const Tensor& result) {
  if (!bias.defined()) return bias;
  cpu::require_layout(op, bias, {result.shape()[1]}, result.dtype());
  return contiguous(bias);
}

void correlate(cpu::Correlation c, const Tensor& filters, const Tensor& bias) {
  if (c.y.numel() == 0) return;
  if (!c.is_depthwise() && !c.suits_winograd()) return cpu::correlate_dense(c, filters, bias);
  c.x = channels_last(c.x);
  (c.is_depthwise() ? cpu::correlate_depthwise : cpu::correlate_winograd)(c, filters, bias);
}

void weight_gradient(cpu::Correlation c, const ConvGradients& gradients) {
  if (!c.is_depthwise() && !c.suits_winograd()) return cpu::weight_gradient_dense(c, gradients);
  c.x = channels_last(c.x);
  (c.is_depthwise() ? cpu::weight_gradient_depthwise : cpu::weight_gradient_winograd)(c, gradients);
}

// Positions of x that are a stride apart meet the same taps. For each such phase, the transposed
// convolution is a plain one with stride 1 over those taps, taken backwards.
struct Phase {
  Phase(const WindowAxis& axis, int64_t first, int64_t x_size)
      : positions(ceil_div(x_size - first, axis.stride)) {
    const int64_t common = std::gcd(axis.stride, axis.dilation);
    tap_step = axis.stride / common;
    for (int64_t tap = axis.size - 1; tap >= std::max<int64_t>(axis.size - tap_step, 0); --tap) {
      const int64_t distance = axis.source(0, tap) - first;
      if (distance % axis.stride != 0) continue;
      last_tap = tap;
      window = {tap / tap_step + 1, 1, distance / axis.stride, axis.dilation / common};
    }
  }

  int64_t positions, last_tap = 0, tap_step;
  WindowAxis window{0, 1, 0, 1};
};

}  // namespace

Tensor conv(const Convolution& c, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Shapes shapes(c, x, x.size(1), weight.size(0));
  cpu::require_layout(op, x, shapes.x, x.dtype());
  cpu::require_layout(op, weight, shapes.weight, x.dtype());
  Tensor y = cpu::uninitialized_channels_last(shapes.y, x.dtype());

  Shape shape = shapes.weight;
  Strides strides = weight.strides();
  shape[0] /= c.groups;
  strides.insert(0, shape[0] * strides[0]);
  shape.insert(0, c.groups);
  correlate({x, y, c.window, c.groups}, weight.view(shape, strides), packed_bias(bias, y));
  return y;
}

Tensor conv_transposed(const Convolution& c, const Tensor& y, const Tensor& weight,
                       const Tensor& bias) {
  const Shapes shapes(c, y, weight.size(1) * c.groups, y.size(1));
  cpu::require_layout(op, y, shapes.y, y.dtype());
  cpu::require_layout(op, weight, shapes.weight, y.dtype());
  Tensor x = cpu::uninitialized_channels_last(shapes.x, y.dtype());
  if (x.numel() == 0) return x;
  const Tensor added = packed_bias(bias, x);

  const auto [rows, columns] = c.window;
  const Strides &w = weight.strides(), &s = x.strides();
  const int64_t per_group = shapes.weight[0] / c.groups;
  for (int64_t row = 0; row < std::min(rows.stride, c.x_size.height); ++row) {
    for (int64_t column = 0; column < std::min(columns.stride, c.x_size.width); ++column) {
      const Phase down(rows, row, c.x_size.height), across(columns, column, c.x_size.width);
      const Tensor filters = weight.view(
          {c.groups, shapes.weight[1], per_group, down.window.size, across.window.size},
          {per_group * w[0], w[1], w[0], -down.tap_step * w[2], -across.tap_step * w[3]},
          down.last_tap * w[2] + across.last_tap * w[3]);
      const Tensor pixels = x.view({shapes.x[0], shapes.x[1], down.positions, across.positions},
                                   {s[0], s[1], rows.stride * s[2], columns.stride * s[3]},
                                   row * s[2] + column * s[3]);
      correlate({y, pixels, {down.window, across.window}, c.groups}, filters, added);
    }
  }
  return x;
}

ConvGradients conv_weight_gradient(const Convolution& c, const Tensor& x, const Tensor& y) {
  const Shapes shapes(c, x, x.size(1), y.size(1));
  cpu::require_layout(op, x, shapes.x, x.dtype());
  cpu::require_layout(op, y, shapes.y, x.dtype());
  ConvGradients gradients{Tensor::uninitialized(shapes.weight, x.dtype()),
                          Tensor::uninitialized({shapes.y[1]}, x.dtype())};
  if (y.numel() == 0) {
    fill(gradients.weight, 0);
    fill(gradients.bias, 0);
  } else {
    weight_gradient({x, channels_last(y), c.window, c.groups}, gradients);
  }
  return gradients;
}

}  // namespace kernels
}  // namespace tapegrad
