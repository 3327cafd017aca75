#pragma once

#include <tapegrad/tensor/tensor.hpp>

// One layer of an LSTM or GRU, in one direction, over `x` [T, N, inputs]. It has H hidden units
// and G gates, ordered as in PyTorch: 4 for an LSTM, 3 for a GRU.
namespace tapegrad {

struct RecurrentWeights {
  Tensor weight_ih{}, weight_hh{};  ///< [G·H, inputs] and [G·H, H]
  Tensor bias_ih{}, bias_hh{};      ///< [G·H], or undefined
};

struct SequenceOptions {
  Tensor h{}, c{};  ///< the first state, [N, H]; zeros if undefined. A GRU has no c.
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

}  // namespace tapegrad
