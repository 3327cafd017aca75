#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>

#include <numbers>

#include "ops/arguments.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::map;
using kernels::Ternary;
using kernels::Unary;

// Each fused backward kernel is an op in turn: linear in the gradient `g`, given the input `x` or
// the output `y`.

Tensor relu_backward(const Tensor& g, const Tensor& y) {
  return record("relu_backward", map(Binary::relu_backward, g, y),
                wrt(g, [y](const Tensor& h) { return relu_backward(h, y); }));
}

Tensor tanh_backward(const Tensor& g, const Tensor& y) {
  return record("tanh_backward", map(Binary::tanh_backward, g, y),
                wrt(g, [y](const Tensor& h) { return tanh_backward(h, y); }),
                wrt(y, [g, y](const Tensor& h) { return -2 * h * g * y; }));
}

Tensor sigmoid_backward(const Tensor& g, const Tensor& y) {
  return record("sigmoid_backward", map(Binary::sigmoid_backward, g, y),
                wrt(g, [y](const Tensor& h) { return sigmoid_backward(h, y); }),
                wrt(y, [g, y](const Tensor& h) { return h * g * (1 - 2 * y); }));
}

Tensor leaky_relu_backward(const Tensor& g, const Tensor& x, const Tensor& slope) {
  return record("leaky_relu_backward", map(Ternary::leaky_relu_backward, g, x, slope),
                wrt(g, [x, slope](const Tensor& h) { return leaky_relu_backward(h, x, slope); }));
}

Tensor elu_backward(const Tensor& g, const Tensor& x, const Tensor& alpha) {
  return record("elu_backward", map(Ternary::elu_backward, g, x, alpha),
                wrt(g, [x, alpha](const Tensor& h) { return elu_backward(h, x, alpha); }),
                wrt(x, [x](const Tensor& h, const Tensor& y) { return where(x > 0, 0, h * y); }));
}

// A function with kernels for its value and its gradient, and its second derivative made of ops.
struct SmoothActivation {
  Tensor operator()(const Tensor& input) const {
    const Tensor x = to_floating(input);
    return record(name, map(value, x),
                  wrt(x, [this, x](const Tensor& g) { return backward(g, x); }));
  }
  Tensor backward(const Tensor& g, const Tensor& x) const {
    return record(backward_name, map(gradient, g, x),
                  wrt(g, [this, x](const Tensor& h) { return backward(h, x); }),
                  wrt(x, [this, g, x](const Tensor& h) { return h * g * curvature(x); }));
  }

  std::string_view name, backward_name;
  Unary value;
  Binary gradient;
  Tensor (*curvature)(const Tensor& x);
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

constexpr SmoothActivation exact_gelu{"gelu", "gelu_backward", Unary::gelu, Binary::gelu_backward,
                                      gelu_curvature};
constexpr SmoothActivation tanh_gelu{"gelu", "gelu_backward", Unary::gelu_tanh,
                                     Binary::gelu_tanh_backward, gelu_tanh_curvature};
constexpr SmoothActivation fused_silu{"silu", "silu_backward", Unary::silu, Binary::silu_backward,
                                      silu_curvature};
constexpr SmoothActivation unit_softplus{"softplus", "softplus_backward", Unary::softplus,
                                         Binary::softplus_backward, softplus_curvature};

Tensor softmax_backward(const Tensor& g, const Tensor& y) {
  return record("softmax_backward", kernels::softmax_backward(g, y),
                wrt(g, [y](const Tensor& h) { return softmax_backward(h, y); }),
                wrt(y, [g, y](const Tensor& h) {
                  return h * (g - sum(g * y, -1, true)) - g * sum(h * y, -1, true);
                }));
}

Tensor log_softmax_backward(const Tensor& g, const Tensor& y) {
  return record("log_softmax_backward", kernels::log_softmax_backward(g, y),
                wrt(g, [y](const Tensor& h) { return h - sum(h * exp(y), -1, true); }),
                wrt(y, [g, y](const Tensor& h) { return -h * exp(y) * sum(g, -1, true); }));
}

// Applies `op`, which works on the last axis, along another.
template <class Op>
Tensor along(std::string_view name, Axis axis, const Tensor& x, const Op& op) {
  if (axis_of(name, axis, x) >= x.dim() - 1) return op(x);
  return transpose(op(transpose(x, axis, -1)), axis, -1);
}

}  // namespace

Tensor relu(const Tensor& x) { return record("relu", map(Unary::relu, x), wrt(x, relu_backward)); }

Tensor leaky_relu(const Tensor& input, double negative_slope) {
  const auto [x, slope] = promote(input, negative_slope);
  return record(
      "leaky_relu", map(Binary::leaky_relu, x, slope),
      wrt(x, [x = x, slope = slope](const Tensor& g) { return leaky_relu_backward(g, x, slope); }));
}

Tensor elu(const Tensor& input, double alpha) {
  const auto [x, scale] = promote(input, alpha);
  return record("elu", map(Binary::elu, x, scale), wrt(x, [x = x, scale = scale](const Tensor& g) {
                  return elu_backward(g, x, scale);
                }));
}

Tensor gelu(const Tensor& x, GeluApproximation approximate) {
  return approximate == GeluApproximation::none ? exact_gelu(x) : tanh_gelu(x);
}

Tensor silu(const Tensor& x) { return fused_silu(x); }

Tensor softplus(const Tensor& x, double beta) {
  if (beta == 0) fail("softplus", "beta must not be 0");
  return beta == 1 ? unit_softplus(x) : unit_softplus(x * beta) / beta;
}

Tensor tanh(const Tensor& x) {
  return record("tanh", map(Unary::tanh, to_floating(x)), wrt(x, tanh_backward));
}

Tensor sigmoid(const Tensor& x) {
  return record("sigmoid", map(Unary::sigmoid, to_floating(x)), wrt(x, sigmoid_backward));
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
