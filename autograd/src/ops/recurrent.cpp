#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/ops/recurrent.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/recurrent.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/fused.hpp"

namespace tapegrad {
namespace {

using kernels::Cell;
using kernels::Recurrence;

struct State {
  Tensor h, c;
};

State lstm_step(const State& state, const Tensor& from_input, const Tensor& from_hidden) {
  const std::vector<Tensor> gates = chunk(from_input + from_hidden, 4, 1);
  const Tensor c = sigmoid(gates[1]) * state.c + sigmoid(gates[0]) * tanh(gates[2]);
  return {sigmoid(gates[3]) * tanh(c), c};
}

State gru_step(const State& state, const Tensor& from_input, const Tensor& from_hidden) {
  const std::vector<Tensor> x = chunk(from_input, 3, 1), h = chunk(from_hidden, 3, 1);
  const Tensor fresh = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
  return {fresh + sigmoid(x[1] + h[1]) * (state.h - fresh), {}};
}

State tanh_step(const State& /*state*/, const Tensor& from_input, const Tensor& from_hidden) {
  return {tanh(from_input + from_hidden), {}};
}

State relu_step(const State& /*state*/, const Tensor& from_input, const Tensor& from_hidden) {
  return {relu(from_input + from_hidden), {}};
}

using Step = State (*)(const State&, const Tensor&, const Tensor&);

struct CellKind {
  std::string_view name;
  Step step;
  std::optional<Cell> kernel{};  // without one, the layer runs as plain ops

  int64_t gates() const { return kernel ? kernels::gate_count(*kernel) : 1; }
};

// The h of every step, the last h, and an LSTM's last c, in plain ops.
std::vector<Tensor> definition(Step step, const Recurrence& layer) {
  State state{layer.h, layer.c};
  std::vector<Tensor> states{state.h};
  for (const Tensor& from_input : unbind(linear(layer.x, layer.weight_ih, layer.bias_ih))) {
    State next = step(state, from_input, linear(state.h, layer.weight_hh, layer.bias_hh));
    if (layer.active.defined()) {
      const Tensor active = unsqueeze(select(layer.active, 0, states.size() - 1), 1);
      next.h = where(active, next.h, state.h);
      if (next.c.defined()) next.c = where(active, next.c, state.c);
    }
    state = next;
    states.push_back(state.h);
  }
  std::vector<Tensor> outputs{slice(stack(states), 0, 1, states.size()), state.h};
  if (state.c.defined()) outputs.push_back(state.c);
  return outputs;
}

// In the order of the tensors of a Recurrence. Each weight's is one product over all steps.
std::vector<Tensor> gradients_of(const Recurrence& layer, const kernels::RecurrenceTrace& trace,
                                 const Backward& backward) {
  const kernels::RecurrenceGradients g =
      kernels::recurrence_backward(layer, trace, backward.gradients);
  const auto by_weight = [](const Tensor& gates, const Tensor& steps) {
    return matmul(transpose(gates, 0, 1), flatten(steps, 0, 1));
  };
  const std::span<const bool> wanted = backward.wanted;
  Tensor x, weight_ih, weight_hh, bias_ih, bias_hh;
  if (wanted[0]) x = reshape(matmul(g.from_input, layer.weight_ih), layer.x.shape());
  if (wanted[3]) weight_ih = by_weight(g.from_input, layer.x);
  if (wanted[4]) weight_hh = by_weight(g.from_hidden, slice(trace.states, 0, 0, layer.x.size(0)));
  if (wanted[5]) bias_ih = sum(g.from_input, 0);
  if (wanted[6]) bias_hh = wanted[5] && layer.cell == Cell::lstm ? bias_ih : sum(g.from_hidden, 0);
  return {x, g.h, g.c, weight_ih, weight_hh, bias_ih, bias_hh, {}};
}

std::vector<Tensor> unroll(const CellKind& kind, const Recurrence& layer) {
  if (!kind.kernel) return definition(kind.step, layer);
  const kernels::RecurrenceTrace trace = kernels::recurrence(layer);
  std::vector<Tensor> outputs{kernels::slice(trace.states, 0, 1, trace.states.size(0)),
                              kernels::select(trace.states, 0, -1)};
  if (layer.cell == Cell::lstm)
    outputs.push_back(kernels::clone(kernels::select(trace.memory, 0, -1)));
  return record_fused(
      kind.name, std::move(outputs),
      {layer.x, layer.h, layer.c, layer.weight_ih, layer.weight_hh, layer.bias_ih, layer.bias_hh,
       layer.active},
      [layer, trace](const Backward& backward) { return gradients_of(layer, trace, backward); },
      [step = kind.step, cell = layer.cell](const std::vector<Tensor>& in) {
        return definition(step, {cell, in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]});
      });
}

void check_arguments(const CellKind& kind, const Tensor& x, const RecurrentWeights& weights,
                     const SequenceOptions& options) {
  const std::string_view op = kind.name;
  require_floating(op, x);
  if (x.dim() != 3 || weights.weight_ih.dim() != 2 || x.size(2) != weights.weight_ih.size(1)) {
    fail(op, "input {}, as [steps, batch, features], does not match weight_ih {}", x.shape(),
         weights.weight_ih.shape());
  }
  if (weights.weight_hh.dim() != 2 || weights.weight_hh.numel() == 0) {
    fail(op, "weight_hh {} must be a matrix with elements", weights.weight_hh.shape());
  }
  if (kind.kernel != Cell::lstm && options.c.defined()) fail(op, "only an LSTM has a state c");
  const auto expect = [&](std::string_view what, const Tensor& given, const Shape& shape) {
    if (!given.defined()) return;
    require_same_dtype(op, x, given);
    if (given.shape() != shape) fail(op, "{} {} must be {}", what, given.shape(), shape);
  };
  const int64_t width = weights.weight_hh.size(1), gates = kind.gates() * width;
  expect("weight_hh", weights.weight_hh, {gates, width});
  expect("weight_ih", weights.weight_ih, {gates, x.size(2)});
  expect("bias_ih", weights.bias_ih, {gates});
  expect("bias_hh", weights.bias_hh, {gates});
  expect("state h", options.h, {x.size(1), width});
  expect("state c", options.c, {x.size(1), width});
}

// bool [T, N]: which steps lie within their sequences.
Tensor within_lengths(std::string_view op, const Tensor& x, const Tensor& lengths) {
  if (!lengths.defined()) return {};
  if (lengths.dtype() != DType::i64 || lengths.shape() != Shape{x.size(1)}) {
    fail(op, "lengths must be i64 [{}], not {} {}", x.size(1), lengths.dtype(), lengths.shape());
  }
  for (const int64_t length : lengths.to_vector<int64_t>()) {
    if (length < 0 || length > x.size(0))
      fail(op, "length {} is out of range for {} steps", length, x.size(0));
  }
  return unsqueeze(arange(x.size(0)), 1) < lengths;
}

// Inactive steps carry the state, so a reversed sequence can simply begin with its padding.
SequenceResult run(const CellKind& kind, const Tensor& x, const RecurrentWeights& weights,
                   const SequenceOptions& options) {
  check_arguments(kind, x, weights, options);
  const bool is_lstm = kind.kernel == Cell::lstm;
  const Tensor active = within_lengths(kind.name, x, options.lengths);
  const auto zero_padding = [&](const Tensor& y) {
    return active.defined() ? where(unsqueeze(active, 2), y, 0) : y;
  };
  const auto directed = [&](const Tensor& y) {
    return options.reverse && y.defined() ? flip(y, 0) : y;
  };
  const auto or_zeros = [&](const Tensor& state) {
    return state.defined() ? state : zeros({x.size(1), weights.weight_hh.size(1)}, x.dtype());
  };
  const std::vector<Tensor> outputs = unroll(
      kind, {is_lstm ? Cell::lstm : Cell::gru, contiguous(directed(zero_padding(x))),
             or_zeros(options.h), is_lstm ? or_zeros(options.c) : Tensor(), weights.weight_ih,
             weights.weight_hh, weights.bias_ih, weights.bias_hh, directed(active)});
  return {zero_padding(directed(outputs[0])), outputs[1], is_lstm ? outputs[2] : Tensor()};
}

}  // namespace

SequenceResult lstm_sequence(const Tensor& x, const RecurrentWeights& weights,
                             const SequenceOptions& options) {
  return run({"lstm", lstm_step, Cell::lstm}, x, weights, options);
}

SequenceResult gru_sequence(const Tensor& x, const RecurrentWeights& weights,
                            const SequenceOptions& options) {
  return run({"gru", gru_step, Cell::gru}, x, weights, options);
}

SequenceResult rnn_sequence(const Tensor& x, const RecurrentWeights& weights,
                            const SequenceOptions& options, Nonlinearity nonlinearity) {
  return run({"rnn", nonlinearity == Nonlinearity::tanh ? tanh_step : relu_step}, x, weights,
             options);
}

}  // namespace tapegrad
