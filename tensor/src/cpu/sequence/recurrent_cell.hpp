#pragma once

#include <tapegrad/tensor/kernels/recurrent.hpp>

// One step of one sequence, apart from its matrix products. Each array has `width` elements, or
// that many for each gate.
namespace tapegrad::cpu {

/// What the forward pass of a step leaves for the backward pass.
template <class T>
struct CellStep {
  int64_t width;
  T* gates;  ///< the input's share of each gate, replaced by the gate's value
  const T *h, *memory;
  T *next_h, *next_memory;
};

template <class T>
struct CellGradients {
  const T* output;  ///< the gradient that reaches the next h from outside the layer
  /// Those that reach the next state from later steps, replaced by those of this step's state,
  /// less what comes through the recurrent weight.
  T *h, *c;
  T *from_input, *from_hidden;
};

template <class T>
struct CellKernels {
  void (*forward)(CellStep<T> step, const T* from_hidden);
  void (*backward)(CellStep<T> step, CellGradients<T> gradients);
};

/// The kernels for this processor.
template <class T>
CellKernels<T> cell_kernels(kernels::Cell cell);
template <>
CellKernels<float> cell_kernels(kernels::Cell cell);
template <>
CellKernels<double> cell_kernels(kernels::Cell cell);

}  // namespace tapegrad::cpu
