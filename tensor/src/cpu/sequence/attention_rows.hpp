#pragma once

#include "cpu/gemm/gemm.hpp"

// The steps of attention that lie between its matrix products. Every matrix has packed rows.
namespace tapegrad::cpu {

/// The scores of some queries for the first keys.
template <class T>
struct Scores {
  Matrix<T> values;      ///< with room after each row to fill a whole vector
  Matrix<const T> mask;  ///< without data if there is none
  int64_t visible;       ///< keys that the first row sees; each later row sees one more
  T scale;
};

template <class T>
struct AttentionRows {
  void (*transpose)(const Matrix<const T>& from, const Matrix<T>& to);
  /// Scales, masks and normalises in place. A row that sees no key becomes zeros.
  void (*softmax)(const Scores<T>& scores);
  /// Turns the gradient of the `weights` into that of the scores, times `scale`, in place.
  void (*softmax_backward)(const Matrix<T>& weights, const Matrix<T>& gradient, T scale);
  /// to = from · factors, element by element.
  void (*multiply)(const Matrix<T>& from, const T* packed_factors, const Matrix<T>& to);
};

/// The kernels for this processor.
template <class T>
AttentionRows<T> attention_rows();
template <>
AttentionRows<float> attention_rows();
template <>
AttentionRows<double> attention_rows();

}  // namespace tapegrad::cpu
