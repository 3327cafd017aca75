#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/nn/recurrent.hpp>
#include <tapegrad/tensor/print.hpp>

#include "default_init.hpp"
#include "naming_errors.hpp"

namespace tapegrad::nn {
namespace {

template <Nonlinearity nonlinearity>
SequenceResult rnn_with(const Tensor& x, const RecurrentWeights& weights,
                        const SequenceOptions& options) {
  return rnn_sequence(x, weights, options, nonlinearity);
}

}  // namespace

Recurrent::Recurrent(Kind kind, int64_t input_size, int64_t hidden_size,
                     const RecurrentOptions& options)
    : kind_(kind), input_size_(input_size), hidden_size_(hidden_size), options_(options) {
  if (std::min({input_size, hidden_size, options.num_layers}) < 1) {
    fail(name(), "input_size {}, hidden_size {} and num_layers {} must be positive", input_size,
         hidden_size, options.num_layers);
  }
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    fail(name(), "dropout must be between 0 and 1, not {}", options.dropout);
  }
  const int64_t gates = Shape{kind.gates, hidden_size}.numel();
  const auto uniform = [&](const Shape& shape) { return uniform_parameter(shape, hidden_size); };
  const auto bias = [&] { return options.bias ? uniform({gates}) : Tensor(); };
  for (int64_t layer = 0; layer < options.num_layers; ++layer) {
    const int64_t inputs = layer == 0 ? input_size : Shape{directions(), hidden_size}.numel();
    for (size_t direction = 0; direction < directions(); ++direction)
      weights.push_back({uniform({gates, inputs}), uniform({gates, hidden_size}), bias(), bias()});
  }
}

void Recurrent::visit(Visitor& v) {
  for (size_t i = 0; i < weights.size(); ++i) {
    const std::string suffix =
        fmt::format("_l{}{}", i / directions(), i % directions() == 1 ? "_reverse" : "");
    v("weight_ih" + suffix, weights[i].weight_ih);
    v("weight_hh" + suffix, weights[i].weight_hh);
    v("bias_ih" + suffix, weights[i].bias_ih);
    v("bias_hh" + suffix, weights[i].bias_hh);
  }
}

void Recurrent::check_arguments(const Tensor& x, const SequenceOptions& given) const {
  if ((x.dim() != 2 && x.dim() != 3) || x.size(-1) != input_size_) {
    fail(name(), "input {} must be [{}, {}] or [steps, {}]", x.shape(),
         options_.batch_first ? "batch, steps" : "steps, batch", input_size_, input_size_);
  }
  Shape shape{weights.size(), hidden_size_};
  if (x.dim() == 3) shape.insert(1, x.size(options_.batch_first ? 0 : 1));
  for (const Tensor& state : {given.h, given.c}) {
    if (state.defined() && state.shape() != shape)
      fail(name(), "state {} must be {} for input {}", state.shape(), shape, x.shape());
  }
}

SequenceResult Recurrent::run(const Tensor& x, const SequenceOptions& given) const {
  return naming_errors(*this, [&]() -> SequenceResult {
    check_arguments(x, given);
    if (x.dim() == 2) {
      const auto batched = [](const Tensor& y) { return y.defined() ? unsqueeze(y, 1) : y; };
      const auto alone = [](const Tensor& y) { return y.defined() ? squeeze(y, 1) : y; };
      const SequenceResult result =
          run_layers(batched(x), {batched(given.h), batched(given.c), given.lengths});
      return {alone(result.output), alone(result.h), alone(result.c)};
    }
    if (!options_.batch_first) return run_layers(x, given);
    const SequenceResult result = run_layers(transpose(x, 0, 1), given);
    return {transpose(result.output, 0, 1), result.h, result.c};
  });
}

SequenceResult Recurrent::run_layers(const Tensor& x, const SequenceOptions& given) const {
  Tensor y = x;
  std::vector<Tensor> last_h, last_c;
  for (size_t first = 0; first < weights.size(); first += directions()) {
    if (first > 0) y = dropout_with_batch_axis(y, 1, options_.dropout, is_training());
    std::vector<Tensor> outputs;
    for (size_t i = first; i < first + directions(); ++i) {
      const auto own = [i](const Tensor& all) { return all.defined() ? select(all, 0, i) : all; };
      const SequenceResult result =
          kind_.sequence(y, weights[i], {own(given.h), own(given.c), given.lengths, i > first});
      outputs.push_back(result.output);
      last_h.push_back(result.h);
      last_c.push_back(result.c);
    }
    y = outputs.size() == 1 ? outputs[0] : cat(outputs, 2);
  }
  return {y, stack(last_h), last_c[0].defined() ? stack(last_c) : Tensor()};
}

LSTM::Result LSTM::operator()(const Tensor& x, const State& state, const Tensor& lengths) const {
  const SequenceResult result = run(x, {.h = state.h, .c = state.c, .lengths = lengths});
  return {result.output, {result.h, result.c}};
}

GRU::Result GRU::operator()(const Tensor& x, const Tensor& state, const Tensor& lengths) const {
  const SequenceResult result = run(x, {.h = state, .lengths = lengths});
  return {result.output, result.h};
}

RNN::RNN(Integer input_size, Integer hidden_size, const RNNOptions& o)
    : Recurrent({"RNN", 1,
                 o.nonlinearity == Nonlinearity::tanh ? rnn_with<Nonlinearity::tanh>
                                                      : rnn_with<Nonlinearity::relu>},
                input_size, hidden_size,
                {o.num_layers, o.bias, o.batch_first, o.dropout, o.bidirectional}) {}

RNN::Result RNN::operator()(const Tensor& x, const Tensor& state, const Tensor& lengths) const {
  const SequenceResult result = run(x, {.h = state, .lengths = lengths});
  return {result.output, result.h};
}

}  // namespace tapegrad::nn
