#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Layer and RMS normalisation of the rows of a matrix, in f32 or f64. Shapes are unchecked.
namespace tapegrad::kernels {

struct RowNorm {
  Tensor x;             ///< [rows, width]
  Tensor weight, bias;  ///< [width], or undefined
  double eps;
  bool centers;  ///< whether to subtract the mean, which RMS normalisation does not
};

struct NormalizedRows {
  Tensor y;
  /// [rows, 2]: what was subtracted from each row, and what multiplied it. The first is NaN for a
  /// row that had to be rescaled, which the backward pass does again.
  Tensor statistics;
};
NormalizedRows row_norm(const RowNorm& norm);

struct RowNormGradients {
  Tensor x, weight, bias;
};
RowNormGradients row_norm_backward(const RowNorm& norm, const Tensor& statistics, const Tensor& g);

}  // namespace tapegrad::kernels
