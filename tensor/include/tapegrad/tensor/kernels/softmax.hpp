#pragma once

#include <tapegrad/tensor/tensor.hpp>

// All of these work along the last axis, in f32 or f64.
namespace tapegrad::kernels {

Tensor softmax(const Tensor& x);
Tensor log_softmax(const Tensor& x);
/// y · (g - sum(g · y)), where y is softmax's output.
Tensor softmax_backward(const Tensor& g, const Tensor& y);

struct CrossEntropy {
  Tensor losses;  ///< [N], and 0 for an ignored row
  Tensor slopes;  ///< [N, C]: each row's loss differentiated by its logits
  int64_t rows_counted = 0;
};

/// For logits [N, C] and i64 labels [N]. Throws on a label that is neither a class nor `ignored`.
CrossEntropy cross_entropy(const Tensor& logits, const Tensor& labels, int64_t ignored);

}  // namespace tapegrad::kernels
