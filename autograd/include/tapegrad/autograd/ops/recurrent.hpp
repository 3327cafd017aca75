#pragma once

#include <tapegrad/tensor/tensor.hpp>

// One layer of an LSTM, GRU or plain RNN, in one direction, over `x` [T, N, inputs]. It has H
// hidden units and G gates, ordered as in PyTorch: 4 for an LSTM, 3 for a GRU, 1 for an RNN.
namespace tapegrad {

struct RecurrentWeights {
  Tensor weight_ih{}, weight_hh{};  ///< [G·H, inputs] and [G·H, H]
  Tensor bias_ih{}, bias_hh{};      ///< [G·H], or undefined
};

struct SequenceOptions {
  Tensor h{}, c{};  ///< the first state, [N, H]; zeros if undefined. Only an LSTM has a c.
  /// i64 [N], from 0 to T. Past its length, a sequence's inputs are ignored and its outputs are 0.
  Tensor lengths{};
  bool reverse = false;  ///< run from each sequence's last step to its first
};

struct SequenceResult {
  Tensor output;  ///< [T, N, H]
  Tensor h, c;    ///< the last state of each sequence
};

SequenceResult lstm_sequence(const Tensor& x, const RecurrentWeights& weights,
                             const SequenceOptions& options = {});
SequenceResult gru_sequence(const Tensor& x, const RecurrentWeights& weights,
                            const SequenceOptions& options = {});

enum class Nonlinearity { tanh, relu };
/// h = nonlinearity(x·weight_ihᵀ + bias_ih + h·weight_hhᵀ + bias_hh)
SequenceResult rnn_sequence(const Tensor& x, const RecurrentWeights& weights,
                            const SequenceOptions& options = {},
                            Nonlinearity nonlinearity = Nonlinearity::tanh);

}  // namespace tapegrad
