#include <tapegrad/autograd/grad.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/backward.hpp"
#include "engine/open_tapes.hpp"

namespace tapegrad {
namespace {

using detail::gradient_or_zeros;
using detail::Recording;

bool is_differentiable(const Tensor& x) { return x.defined() && is_floating(x.dtype()); }

// A new identity tells the argument apart from the same tensor captured by the function.
Tensor watched_argument(std::string_view op, Tape& tape, const Tensor& x) {
  require_floating(op, x);
  Tensor argument = record("argument", x, wrt(x, std::identity()));
  tape.watch(argument);
  return argument;
}

Tensor gradient_of(std::string_view op, const Tape& tape, const Tensor& output,
                   const Tensor& weights, const Tensor& argument) {
  require_floating(op, output);
  return gradient_or_zeros(detail::backward(Recording::of(tape), {&output, 1}, {&weights, 1}),
                           argument);
}

}  // namespace

TensorFunction grad(TensorFunction f) {
  return [f = std::move(f)](const Tensor& x) {
    Tape tape({.track_parameters = false});
    const Tensor argument = watched_argument("grad", tape, x), loss = f(argument);
    return gradient_of("grad", tape, loss, detail::unit_weight(loss), argument);
  };
}

std::vector<Tensor> vjp(const MultiOutputFunction& f, const std::vector<Tensor>& inputs,
                        std::span<const Tensor> weights) {
  Tape tape({.track_parameters = false});
  std::vector<Tensor> arguments = inputs;
  for (Tensor& x : arguments) {
    if (is_differentiable(x)) x = watched_argument("vjp", tape, x);
  }
  const std::vector<Tensor> outputs = f(arguments);
  if (outputs.size() != weights.size())
    fail("vjp", "the function gave {} outputs for {} weights", outputs.size(), weights.size());
  const Gradients gradients = detail::backward(Recording::of(tape), outputs, weights);
  for (Tensor& x : arguments) x = is_differentiable(x) ? gradient_or_zeros(gradients, x) : Tensor();
  return arguments;
}

std::vector<Tensor> vjp(const TensorListFunction& f, const std::vector<Tensor>& inputs,
                        const Tensor& weights) {
  const auto as_list = [&](const std::vector<Tensor>& arguments) {
    const Tensor output = f(arguments);
    require_floating("vjp", output);
    static_cast<void>(weights.shape());  // throws if they are undefined
    return std::vector{output};
  };
  return vjp(as_list, inputs, std::span(&weights, 1));
}

// The gradient is linear in its weights, and its derivative by them is the Jacobian again.
Tensor jvp(const TensorFunction& f, const Tensor& x, const Tensor& direction) {
  if (direction.shape() != x.shape())
    fail("jvp", "the direction {} must have the shape of x {}", direction.shape(), x.shape());
  Tape outer({.track_parameters = false}), inner({.track_parameters = false});
  const Tensor argument = watched_argument("jvp", inner, x), y = f(argument);
  require_floating("jvp", y);
  const Tensor weights = ones_like(y);
  outer.watch(weights);
  return gradient_of("jvp", outer, gradient_of("jvp", inner, y, weights, argument), direction,
                     weights);
}

Tensor jacobian(const TensorFunction& f, const Tensor& x) {
  Tape tape({.persistent = true, .track_parameters = false});
  const Tensor argument = watched_argument("jacobian", tape, x), y = f(argument);
  require_floating("jacobian", y);
  Shape shape = y.shape();
  for (const int64_t size : x.shape()) shape.push_back(size);
  if (y.numel() == 0) return zeros(shape, x.dtype());

  // Were the tape to record its own walks, it would grow with every row.
  const uint64_t serial = Recording::of(tape).serial;
  const detail::Pause pause(serial, serial);
  // Each row of the identity matrix is a window on this.
  std::vector<double> pulse(2 * y.numel() - 1);
  pulse[y.numel() - 1] = 1;
  const Tensor pulses = tensor(pulse, y.dtype());
  std::vector<Tensor> rows;
  for (int64_t row = 0; row < y.numel(); ++row) {
    const Tensor unit = pulses.view(y.shape(), contiguous_strides(y.shape()), y.numel() - 1 - row);
    rows.push_back(gradient_of("jacobian", tape, y, unit, argument));
  }
  return reshape(stack(rows), shape);
}

Tensor hessian(const TensorFunction& f, const Tensor& x) { return jacobian(grad(f), x); }

}  // namespace tapegrad
