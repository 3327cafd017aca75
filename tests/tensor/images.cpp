// The kernels of convolution, pooling and normalisation, against their definitions as plain loops.
#include <tapegrad/tensor/kernels/batch_group_norm.hpp>
#include <tapegrad/tensor/kernels/conv.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/pool.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::kernels;
using namespace tapegrad::testing;

namespace {

class Draws {
 public:
  explicit Draws(uint64_t seed) : stream_(seed) { manual_seed(seed); }

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(stream_.below(high - low + 1, count_++));
  }
  int64_t mostly_one(int64_t high) { return between(0, 1) == 0 ? 1 : between(1, high); }
  DType dtype() { return between(0, 2) == 0 ? DType::f64 : DType::f32; }
  WindowAxis axis() { return {between(1, 4), mostly_one(4), between(0, 2), mostly_one(3)}; }

  // Row-major, channels-last, or with gaps.
  Tensor images(Shape shape, DType dtype) {
    const int64_t layout = between(0, 2);
    if (layout < 2) return layout == 0 ? randn(shape, dtype) : channels_last(randn(shape, dtype));
    shape[3] *= 2;
    return slice(randn(shape, dtype), 3, 0, shape[3], 2);
  }

 private:
  RandomStream stream_;
  uint64_t count_ = 0;
};

// A tensor's elements as f64 in row-major order.
struct Plain {
  explicit Plain(const Tensor& x)
      : tensor(clone(cast(x, DType::f64))), at(tensor.mutable_data<double>().data()) {}
  Tensor tensor;
  double* at;
};

// Calls `body(input, output, tap)` with positions within a plane, for each tap that is no padding.
template <class Body>
void for_each_tap(const Window& window, Size2d in, Size2d out, const Body& body) {
  for (int64_t output = 0; output < out.height * out.width; ++output) {
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      const WindowAxis &r = window.rows, &c = window.columns;
      const int64_t row = output / out.width * r.stride + tap / c.size * r.dilation - r.padding;
      const int64_t column = output % out.width * c.stride + tap % c.size * c.dilation - c.padding;
      if (row >= 0 && row < in.height && column >= 0 && column < in.width)
        body(row * in.width + column, output, tap);
    }
  }
}

void check_kernel(const std::function<Tensor()>& kernel, const Plain& expected, double tolerance) {
  for_each_instruction_set([&] {
    const Tensor result = with_threads(2, kernel);
    check_close(result, expected.tensor, tolerance);
    check_equal(with_threads(1, kernel), result);
  });
}

// For a sum of that many products of normal numbers.
double rounding_of(int64_t terms, DType dtype) {
  return (dtype == DType::f32 ? 4e-6 : 8e-15) * std::sqrt(static_cast<double>(terms));
}

Plain repeated_over(const Tensor& bias, const Tensor& images) {
  return Plain(expand(reshape(bias, {-1, 1, 1}), images.shape()));
}

void check_conv(Draws& draw, const Shape& input, int64_t out, int64_t groups, const Window& window,
                DType dtype = DType::f32) {
  const int64_t batch = input[0], in = input[1], taps = window.taps();
  const Size2d x_size{input[2], input[3]}, y_size = window.output_size("test", x_size);
  const Convolution c{window, groups, x_size, y_size};
  const Tensor x = draw.images(input, dtype);
  const Tensor y = draw.images({batch, out, y_size.height, y_size.width}, dtype);
  const Tensor weight =
      draw.images({out, in / groups, window.rows.size, window.columns.size}, dtype);
  const Tensor x_bias = randn({in}, dtype), y_bias = randn({out}, dtype);
  CAPTURE(input, y.shape(), weight.shape(), dtype);

  const Plain xs(x), ys(y), ws(weight), of_weight(zeros_like(weight)), of_bias(zeros_like(y_bias));
  const Plain of_x = repeated_over(x_bias, x), of_y = repeated_over(y_bias, y);
  const int64_t x_plane = input[2] * input[3], y_plane = y_size.height * y_size.width;
  for_each_tap(window, x_size, y_size, [&](int64_t from, int64_t to, int64_t tap) {
    for (int64_t plane = 0; plane < batch * out; ++plane) {
      const int64_t o = plane % out, first = plane / out * in + o / (out / groups) * (in / groups);
      for (int64_t i = 0; i < in / groups; ++i) {
        const int64_t xi = (first + i) * x_plane + from, yi = plane * y_plane + to;
        const int64_t wi = (o * (in / groups) + i) * taps + tap;
        of_y.at[yi] += xs.at[xi] * ws.at[wi];
        of_x.at[xi] += ys.at[yi] * ws.at[wi];
        of_weight.at[wi] += xs.at[xi] * ys.at[yi];
      }
    }
  });
  for (int64_t i = 0; i < y.numel(); ++i) of_bias.at[i / y_plane % out] += ys.at[i];

  check_kernel([&] { return conv(c, x, weight, y_bias); }, of_y, rounding_of(in * taps, dtype));
  check_kernel([&] { return conv_transposed(c, y, weight, x_bias); }, of_x,
               rounding_of(out * taps, dtype));
  const double tolerance = rounding_of(batch * y_plane, dtype);
  check_kernel([&] { return conv_weight_gradient(c, x, y).weight; }, of_weight, tolerance);
  check_kernel([&] { return conv_weight_gradient(c, x, y).bias; }, of_bias, tolerance);
}

void check_max_pool(Draws& draw, const Shape& input, const Window& window, bool ceil_mode,
                    DType dtype = DType::f32) {
  const Size2d in{input[2], input[3]}, out = window.output_size("test", in, ceil_mode);
  const Shape output{input[0], input[1], out.height, out.width};
  const Tensor x = draw.images(input, dtype), other = draw.images(input, dtype);
  const Tensor y = draw.images(output, dtype);
  CAPTURE(input, output, dtype);

  const Plain xs(x), others(other), ys(y), largest(full(output, -INFINITY));
  const Plain gathered(zeros(output)), scattered(zeros(input));
  std::vector<int64_t> chosen(output.numel(), -1);
  for_each_tap(window, in, out, [&](int64_t from, int64_t to, int64_t /*tap*/) {
    for (int64_t plane = 0; plane < input[0] * input[1]; ++plane) {
      const int64_t xi = plane * in.height * in.width + from;
      const int64_t yi = plane * out.height * out.width + to;
      if (xs.at[xi] <= largest.at[yi]) continue;
      largest.at[yi] = xs.at[xi];
      chosen[yi] = xi;
    }
  });
  for (int64_t yi = 0; yi < output.numel(); ++yi) {
    if (chosen[yi] < 0) continue;
    gathered.at[yi] = others.at[chosen[yi]];
    scattered.at[chosen[yi]] += ys.at[yi];
  }

  const auto pool = [&] { return max_pool(x, window, out); };
  check_kernel([&] { return pool().values; }, largest, 0);
  check_kernel([&] { return gather_chosen(other, pool().choices); }, gathered, 0);
  check_kernel([&] { return scatter_to_chosen(y, pool().choices); }, scattered,
               rounding_of(1, dtype));
}

void check_batch_group_norm(Draws& draw, const Shape& shape, int64_t groups, bool per_sample,
                            DType dtype) {
  CAPTURE(shape, groups, per_sample, dtype);
  const int64_t channels = shape[1], plane = shape[2] * shape[3], sets = per_sample ? shape[0] : 1;
  const Tensor x = draw.images(shape, dtype), g = draw.images(shape, dtype);
  const Tensor weight = randn({channels}, dtype), bias = randn({channels}, dtype);
  const Plain xs(x), gs(g), ws(weight), bs(bias), y(x), of_x(x);
  const Plain of_weight(zeros({channels})), of_bias(zeros({channels}));
  const auto for_each_element = [&](const auto& body) {
    for (int64_t i = 0; i < shape.numel(); ++i)
      body(i, i / plane % channels, i / plane / (channels / groups) % (sets * groups));
  };

  constexpr double eps = 0.01;
  const auto count = static_cast<double>(shape.numel()) / static_cast<double>(sets * groups);
  std::vector<double> mean(sets * groups), variance = mean, mean_h = mean, mean_hx = mean;
  const auto normal = [&](int64_t i, int64_t s) {
    return (xs.at[i] - mean[s]) / std::sqrt(variance[s] + eps);
  };
  for_each_element([&](int64_t i, int64_t, int64_t s) { mean[s] += xs.at[i] / count; });
  for_each_element([&](int64_t i, int64_t, int64_t s) {
    variance[s] += std::pow(xs.at[i] - mean[s], 2) / count;
  });
  for_each_element([&](int64_t i, int64_t c, int64_t s) {
    y.at[i] = normal(i, s) * ws.at[c] + bs.at[c];
    of_weight.at[c] += gs.at[i] * normal(i, s);
    of_bias.at[c] += gs.at[i];
    mean_h[s] += gs.at[i] * ws.at[c] / count;
    mean_hx[s] += gs.at[i] * ws.at[c] * normal(i, s) / count;
  });
  for_each_element([&](int64_t i, int64_t c, int64_t s) {
    of_x.at[i] = (gs.at[i] * ws.at[c] - mean_h[s] - normal(i, s) * mean_hx[s]) /
                 std::sqrt(variance[s] + eps);
  });

  const auto moments = [&] { return channel_moments(x, groups, per_sample, eps); };
  const auto backward = [&] {
    return batch_group_norm_backward(g, x, moments(), eps, weight, true);
  };
  const double tolerance = rounding_of(shape.numel() / channels, dtype);
  check_kernel([&] { return batch_group_norm(x, moments(), eps, weight, bias); }, y, tolerance);
  check_kernel([&] { return backward().x; }, of_x, tolerance);
  check_kernel([&] { return backward().weight; }, of_weight, tolerance);
  check_kernel([&] { return backward().bias; }, of_bias, tolerance);
}

Window square_window(int64_t size, int64_t stride, int64_t padding, int64_t dilation = 1) {
  return {"test", size, stride, padding, dilation};
}

}  // namespace

TEST_CASE("convolution kernels match plain loops on random geometry") {
  Draws draw(1);
  for (int trial = 0; trial < 80; ++trial) {
    const Window window{draw.axis(), draw.axis()};
    const bool is_depthwise = trial % 4 == 0;
    const int64_t groups = is_depthwise ? draw.between(2, 36) : draw.mostly_one(3);
    const int64_t in = is_depthwise ? 1 : draw.between(1, 18 / groups);
    const int64_t out = is_depthwise ? 1 : draw.between(1, 40 / groups);
    const Shape input{draw.between(1, 2), in * groups, window.rows.extent() + draw.between(0, 3),
                      window.columns.extent() + draw.between(0, 16)};
    check_conv(draw, input, out * groups, groups, window, draw.dtype());
  }
}

TEST_CASE("convolution kernels are right across their blocks and threads") {
  Draws draw(2);
  check_conv(draw, {6, 1, 28, 28}, 16, 1, square_window(3, 1, 1));   // several partial sums
  check_conv(draw, {3, 16, 14, 14}, 32, 1, square_window(2, 1, 1));  // whole vectors
  check_conv(draw, {2, 140, 3, 5}, 35, 1, square_window(3, 1, 1));   // cut along the depth
  check_conv(draw, {1, 2, 41, 231}, 3, 1, square_window(3, 1, 2));   // blocks down and across
  check_conv(draw, {1, 3, 1, 4500}, 5, 1, {{1, 1, 0, 1}, {3, 2, 1, 1}});
  check_conv(draw, {1, 2, 19, 20}, 2, 1, square_window(3, 1, 0, 8));  // taps that share no inputs
  check_conv(draw, {3, 20, 30, 29}, 20, 20, square_window(3, 1, 1));
}

TEST_CASE("convolution kernels are right on the shapes that Winograd's method takes") {
  Draws draw(7);
  check_conv(draw, {11, 16, 14, 14}, 16, 1, square_window(3, 1, 1));  // several partial sums
  check_conv(draw, {3, 48, 9, 11}, 48, 1, square_window(3, 1, 0));    // odd sizes, half a panel
  check_conv(draw, {1, 16, 5, 22}, 32, 1, {{3, 1, 3, 1}, {3, 1, 2, 1}});
  check_conv(draw, {1, 96, 14, 14}, 96, 1, square_window(3, 1, 1));  // long blocks of tiles
}

TEST_CASE("max-pool kernels match plain loops") {
  Draws draw(3);
  for (int trial = 0; trial < 40; ++trial) {
    const Window window{draw.axis(), draw.axis()};
    const Shape input{draw.between(1, 2), draw.between(1, 36),
                      window.rows.extent() + draw.between(0, 5),
                      window.columns.extent() + draw.between(0, 5)};
    check_max_pool(draw, input, window, trial % 2 == 0, draw.dtype());
  }
  check_max_pool(draw, {3, 32, 26, 24}, square_window(2, 2, 0), false);   // each input once
  check_max_pool(draw, {1, 16, 7, 7}, square_window(2, 2, 0), false);     // with some left over
  check_max_pool(draw, {1, 17, 61, 60}, square_window(3, 2, 1), true);    // threads share an image
  check_max_pool(draw, {1, 40, 17, 18}, square_window(17, 1, 0), false);  // taps outgrow a byte
}

TEST_CASE("resample applies both of its sparse matrices") {
  Draws draw(4);
  const auto random_blend = [&](int64_t outputs, int64_t inputs) {
    Blend blend{outputs, inputs};
    for (int64_t output = 0; output < outputs; ++output) {
      for (int64_t terms = draw.between(0, 3); terms > 0; --terms)
        blend.terms.push_back({output, draw.between(0, inputs - 1), rand({}).item<double>()});
    }
    return blend;
  };
  const DType dtype = GENERATE(DType::f32, DType::f64);
  const Blend rows = random_blend(21, 17), columns = random_blend(13, 19).transposed();
  const Tensor x = draw.images({3, 19, 17, 13}, dtype);
  const Plain xs(x), y(zeros({3, 19, 21, 19}));
  for (const Blend::Term& r : rows.terms) {
    for (const Blend::Term& c : columns.terms) {
      for (int64_t plane = 0; plane < x.size(0) * x.size(1); ++plane) {
        y.at[(plane * 21 + r.output) * 19 + c.output] +=
            r.weight * c.weight * xs.at[(plane * 17 + r.input) * 13 + c.input];
      }
    }
  }
  check_kernel([&] { return resample(x, rows, columns); }, y, rounding_of(1, dtype));
}

TEST_CASE("normalisation kernels match plain loops") {
  Draws draw(5);
  const DType dtype = GENERATE(DType::f32, DType::f64);
  check_batch_group_norm(draw, {3, 20, 31, 33}, 20, false, dtype);
  check_batch_group_norm(draw, {3, 18, 35, 31}, 3, true, dtype);
  check_batch_group_norm(draw, {70, 1, 1, 1}, 1, false, dtype);
  check_batch_group_norm(draw, {2, 32, 1, 3}, 1, true, dtype);
}

TEST_CASE("the variance of f32 values far from zero is accurate") {
  manual_seed(6);
  const Tensor offset = full({}, 10000.0);
  const Tensor far = map(Binary::add, randn({8, 3, 20, 20}), offset);
  const Tensor near = cast(map(Binary::sub, far, offset), DType::f64);
  check_close(channel_moments(far, 3, false, 0).variance,
              channel_moments(near, 3, false, 0).variance, 1e-5);
}
