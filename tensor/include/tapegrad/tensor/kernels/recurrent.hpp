#pragma once

#include <tapegrad/tensor/tensor.hpp>

// One layer of an LSTM or GRU over T steps of N sequences, with H hidden units, in f32 or f64.
// Gates are ordered as in PyTorch. Shapes are unchecked.
namespace tapegrad::kernels {

enum class Cell { lstm, gru };

/// G below.
constexpr int64_t gate_count(Cell cell) { return cell == Cell::lstm ? 4 : 3; }

struct Recurrence {
  Cell cell;
  Tensor x;                     ///< [T, N, inputs]
  Tensor h, c;                  ///< [N, H]; a GRU has no c
  Tensor weight_ih, weight_hh;  ///< [G·H, inputs] and [G·H, H]
  Tensor bias_ih, bias_hh;      ///< [G·H], or undefined
  Tensor
      active;  ///< bool [T, N], or undefined for all. An inactive step leaves the state as it is.
};

struct RecurrenceTrace {
  Tensor states;  ///< [T + 1, N, H]: the values of h, the given one first
  Tensor gates;   ///< [T·N, G·H], after their activations
  Tensor memory;  ///< [T + 1, N, H]: an LSTM's c, or what a GRU's reset gate multiplies
};
RecurrenceTrace recurrence(const Recurrence& layer);

struct RecurrenceGradients {
  Tensor h, c;
  /// [T·N, G·H]: the gradients of x·weight_ihᵀ and of h·weight_hhᵀ; for an LSTM, one tensor.
  Tensor from_input, from_hidden;
};
/// From the gradients of the T new values of h, of the last h, and of an LSTM's last c.
RecurrenceGradients recurrence_backward(const Recurrence& layer, const RecurrenceTrace& trace,
                                        std::span<const Tensor> gradients);

}  // namespace tapegrad::kernels
