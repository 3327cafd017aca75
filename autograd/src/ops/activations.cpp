#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>
#include <tapegrad/tensor/random.hpp>

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::map;
using kernels::Unary;

// Each fused backward kernel is an op in turn: linear in the gradient `g`, given the output `y`.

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

Tensor softmax_backward(const Tensor& g, const Tensor& y) {
  return record("softmax_backward", kernels::softmax_backward(g, y),
                wrt(g, [y](const Tensor& h) { return softmax_backward(h, y); }),
                wrt(y, [g, y](const Tensor& h) {
                  return h * (g - sum(g * y, -1, true)) - g * sum(h * y, -1, true);
                }));
}

// Applies `op`, which works on the last axis, along another.
template <class Op>
Tensor along(std::string_view name, Axis axis, const Tensor& x, const Op& op) {
  if (resolve_axis(name, axis, x.shape()) == x.dim() - 1) return op(x);
  return transpose(op(transpose(x, axis, -1)), axis, -1);
}

}  // namespace

Tensor relu(const Tensor& x) { return record("relu", map(Unary::relu, x), wrt(x, relu_backward)); }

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
    return record(
        "log_softmax", kernels::log_softmax(rows),
        wrt(rows, [](const Tensor& g, const Tensor& y) { return g - exp(y) * sum(g, -1, true); }));
  });
}

Tensor dropout(const Tensor& x, double p, bool training) {
  if (!(p >= 0 && p <= 1)) fail("dropout", "p must be between 0 and 1, not {}", p);
  if (!training || p == 0) return x;
  const Tensor mask = kernels::dropout_mask(x.shape(), x.dtype(), p, next_random_stream());
  return record("dropout", map(Binary::mul, x, mask),
                wrt(x, [mask](const Tensor& g) { return g * mask; }));
}

}  // namespace tapegrad
