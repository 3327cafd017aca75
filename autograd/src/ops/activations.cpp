#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>
#include <tapegrad/tensor/print.hpp>

#include <numbers>

#include "ops/arguments.hpp"
#include "ops/pointwise.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::Ternary;
using kernels::Unary;
using enum Pointwise::Keeps;

// Each fused backward kernel is an op in turn: linear in the gradient `g`, given the input `x` or
// the output.

Tensor relu_backward(const Tensor& g, const Tensor& output) {
  static constexpr Pointwise op{"relu_backward", Binary::relu_backward, b, {[](const At& at) {
                                  return relu_backward(at.g, at.b);
                                }}};
  return op(g, output);
}

Tensor tanh_backward(const Tensor& g, const Tensor& output) {
  static constexpr Pointwise op{"tanh_backward",
                                Binary::tanh_backward,
                                a | b,
                                {[](const At& at) { return tanh_backward(at.g, at.b); },
                                 [](const At& at) { return times(times(at.g, at.a), -2 * at.b); }}};
  return op(g, output);
}

Tensor sigmoid_backward(const Tensor& g, const Tensor& output) {
  static constexpr Pointwise op{
      "sigmoid_backward",
      Binary::sigmoid_backward,
      a | b,
      {[](const At& at) { return sigmoid_backward(at.g, at.b); },
       [](const At& at) { return times(times(at.g, at.a), 1 - 2 * at.b); }}};
  return op(g, output);
}

Tensor leaky_relu_backward(const Tensor& g, const Tensor& x, const Tensor& slope) {
  static constexpr Pointwise op{
      "leaky_relu_backward",
      Ternary::leaky_relu_backward,
      a | b | c,
      {[](const At& at) { return leaky_relu_backward(at.g, at.b, at.c); }, nullptr,
       [](const At& at) { return where(at.b > 0, 0, times(at.g, at.a)); }}};
  return op(g, x, slope);
}

Tensor hardsigmoid_backward(const Tensor& g, const Tensor& x) {
  static constexpr Pointwise op{"hardsigmoid_backward",
                                Binary::hardsigmoid_backward,
                                b,
                                {[](const At& at) { return hardsigmoid_backward(at.g, at.b); }}};
  return op(g, x);
}

Tensor hardswish_backward(const Tensor& g, const Tensor& x) {
  static constexpr Pointwise op{
      "hardswish_backward",
      Binary::hardswish_backward,
      a | b,
      {[](const At& at) { return hardswish_backward(at.g, at.b); },
       [](const At& at) { return hardsigmoid_backward(times(at.g, 2 * at.a), at.b); }}};
  return op(g, x);
}

// The gradient of a leaky ReLU's slope.
Tensor slope_backward(const Tensor& g, const Tensor& x) {
  return fuse([](auto h, auto in) { return where(in > 0, 0, times(h, in)); })(g, x);
}

Tensor elu_backward(const Tensor& g, const Tensor& x, const Tensor& alpha) {
  static constexpr Pointwise op{
      "elu_backward",
      Ternary::elu_backward,
      b | c | y,
      {[](const At& at) { return elu_backward(at.g, at.b, at.c); },
       [](const At& at) { return where(at.b > 0, 0, times(at.g, at.y)); }}};
  return op(g, x, alpha);
}

// A function with kernels for its value and its gradient, and its second derivative made of ops.
template <Unary value, Binary gradient, Tensor (*curvature)(const Tensor&), const char* name>
struct SmoothActivation {
  static Tensor forward(const Tensor& x) {
    static constexpr Pointwise op{
        name, value, a, {[](const At& at) { return backward(at.g, at.a); }}};
    return op(to_floating(x));
  }
  static Tensor backward(const Tensor& g, const Tensor& x) {
    static constexpr Pointwise op{
        "activation_backward",
        gradient,
        a | b,
        {[](const At& at) { return backward(at.g, at.b); },
         [](const At& at) { return times(times(at.g, at.a), curvature(at.b)); }}};
    return op(g, x);
  }
};

Tensor gelu_curvature(const Tensor& x) {
  const Tensor squared = square(x);
  return std::numbers::inv_sqrtpi / std::numbers::sqrt2 * exp(-0.5 * squared) * (2 - squared);
}

// Of x · sigmoid(linear · x + cubic · x³).
Tensor gated_curvature(const Tensor& x, double linear, double cubic) {
  const Tensor bend = cubic * square(x);
  const Tensor gate = sigmoid(x * (linear + bend)), slope = linear + 3 * bend;
  return gate * (1 - gate) * (2 * slope + 6 * bend + x * square(slope) * (1 - 2 * gate));
}

Tensor gelu_tanh_curvature(const Tensor& x) {
  return gated_curvature(x, kernels::gelu_tanh_linear, kernels::gelu_tanh_cubic);
}
Tensor silu_curvature(const Tensor& x) { return gated_curvature(x, 1, 0); }
Tensor softplus_curvature(const Tensor& x) { return sigmoid(x) * sigmoid(-x); }

constexpr char gelu_name[] = "gelu", gelu_tanh_name[] = "gelu_tanh", silu_name[] = "silu",
               softplus_name[] = "softplus";
using ExactGelu = SmoothActivation<Unary::gelu, Binary::gelu_backward, gelu_curvature, gelu_name>;
using TanhGelu = SmoothActivation<Unary::gelu_tanh, Binary::gelu_tanh_backward, gelu_tanh_curvature,
                                  gelu_tanh_name>;
using Silu = SmoothActivation<Unary::silu, Binary::silu_backward, silu_curvature, silu_name>;
using Softplus =
    SmoothActivation<Unary::softplus, Binary::softplus_backward, softplus_curvature, softplus_name>;

Tensor softmax_backward(const Tensor& g, const Tensor& output) {
  return record("softmax_backward", kernels::softmax_backward(g, output),
                wrt(g, [output](const Tensor& h) { return softmax_backward(h, output); }),
                wrt(output, [g, output](const Tensor& h) {
                  return h * (g - sum(g * output, -1, true)) - g * sum(h * output, -1, true);
                }));
}

Tensor log_softmax_backward(const Tensor& g, const Tensor& output) {
  return record(
      "log_softmax_backward", kernels::log_softmax_backward(g, output),
      wrt(g, [output](const Tensor& h) { return h - sum(h * exp(output), -1, true); }),
      wrt(output, [g, output](const Tensor& h) { return -h * exp(output) * sum(g, -1, true); }));
}

// Applies `op`, which works on the last axis, along another.
template <class Op>
Tensor along(std::string_view name, Axis axis, const Tensor& x, const Op& op) {
  if (axis_of(name, axis, x) >= x.dim() - 1) return op(x);
  return transpose(op(transpose(x, axis, -1)), axis, -1);
}

}  // namespace

Tensor relu(const Tensor& x) {
  static constexpr Pointwise op{
      "relu", Unary::relu, y, {[](const At& at) { return relu_backward(at.g, at.y); }}};
  return op(x);
}

Tensor relu6(const Tensor& x) { return clamp(x, 0, 6); }

Tensor leaky_relu(const Tensor& input, double negative_slope) {
  static constexpr Pointwise op{"leaky_relu", Binary::leaky_relu, a | b, {[](const At& at) {
                                  return leaky_relu_backward(at.g, at.a, at.b);
                                }}};
  const auto [x, slope] = promote(input, negative_slope);
  return op(x, slope);
}

Tensor prelu(const Tensor& x, const Tensor& weight) {
  const int64_t channels = x.dim() < 2 ? 1 : x.size(1);
  if (weight.dim() > 1 || (weight.numel() != 1 && weight.numel() != channels)) {
    fail("prelu", "the weight {} must be one slope, or one for each entry of axis 1 of {}",
         weight.shape(), x.shape());
  }
  static constexpr Pointwise op{"prelu",
                                Binary::leaky_relu,
                                a | b,
                                {[](const At& at) { return leaky_relu_backward(at.g, at.a, at.b); },
                                 [](const At& at) { return slope_backward(at.g, at.a); }}};
  const auto [in, slopes] = promote(x, weight, DType::f32);
  if (weight.numel() == 1 ? weight.dim() <= x.dim() : x.dim() == 2) return op(in, slopes);
  Shape by_channel;
  for (int axis = 1; axis < x.dim(); ++axis) by_channel.push_back(axis == 1 ? channels : 1);
  return op(in, reshape(slopes, by_channel));
}

Tensor elu(const Tensor& input, double alpha) {
  static constexpr Pointwise op{
      "elu", Binary::elu, a | b, {[](const At& at) { return elu_backward(at.g, at.a, at.b); }}};
  const auto [x, scale] = promote(input, alpha);
  return op(x, scale);
}

Tensor gelu(const Tensor& x, GeluApproximation approximate) {
  return approximate == GeluApproximation::none ? ExactGelu::forward(x) : TanhGelu::forward(x);
}

Tensor silu(const Tensor& x) { return Silu::forward(x); }

Tensor mish(const Tensor& x) {
  return fuse([](auto in) { return in * tanh(softplus(in)); })(x);
}

Tensor hardswish(const Tensor& x) {
  static constexpr Pointwise op{"hardswish", Unary::hardswish, a, {[](const At& at) {
                                  return hardswish_backward(at.g, at.a);
                                }}};
  return op(to_floating(x));
}

Tensor softplus(const Tensor& x, double beta) {
  if (beta == 0) fail("softplus", "beta must not be 0");
  return beta == 1 ? Softplus::forward(x) : Softplus::forward(x * beta) / beta;
}

Tensor tanh(const Tensor& x) {
  static constexpr Pointwise op{
      "tanh", Unary::tanh, y, {[](const At& at) { return tanh_backward(at.g, at.y); }}};
  return op(to_floating(x));
}

Tensor sigmoid(const Tensor& x) {
  static constexpr Pointwise op{
      "sigmoid", Unary::sigmoid, y, {[](const At& at) { return sigmoid_backward(at.g, at.y); }}};
  return op(to_floating(x));
}

Tensor hardsigmoid(const Tensor& x) {
  static constexpr Pointwise op{"hardsigmoid", Unary::hardsigmoid, a, {[](const At& at) {
                                  return hardsigmoid_backward(at.g, at.a);
                                }}};
  return op(to_floating(x));
}

Tensor logsigmoid(const Tensor& x) {
  return fuse([](auto in) { return -softplus(-in); })(to_floating(x));
}

Tensor softmax(const Tensor& x, Axis axis) {
  return along("softmax", axis, x, [](const Tensor& rows) {
    return record("softmax", kernels::softmax(rows), wrt(rows, softmax_backward));
  });
}

Tensor log_softmax(const Tensor& x, Axis axis) {
  return along("log_softmax", axis, x, [](const Tensor& rows) {
    return record("log_softmax", kernels::log_softmax(rows), wrt(rows, log_softmax_backward));
  });
}

}  // namespace tapegrad
