#pragma once

#include <tapegrad/tensor/tensor.hpp>

// All of these work along the last axis, in f32 or f64.
namespace tapegrad::kernels {

Tensor softmax(const Tensor& x);
Tensor log_softmax(const Tensor& x);
/// y · (g - sum(g · y)), where y is softmax's output.
Tensor softmax_backward(const Tensor& g, const Tensor& y);
/// g - exp(y) · sum(g), where y is log_softmax's output.
Tensor log_softmax_backward(const Tensor& g, const Tensor& y);

/// How many i64 labels are not `ignored`. Throws from `op` if one of those is no class.
int64_t count_labels(std::string_view op, const Tensor& labels, int64_t classes, int64_t ignored);

struct CrossEntropy {
  Tensor losses;     ///< [N], and 0 for an ignored row
  Tensor gradients;  ///< [N, C]: each row's loss differentiated by its logits
  double scale = 1;  ///< what both have been multiplied by
};

/// For logits [N, C] and i64 labels [N]. If `averaged`, the losses add up to their mean.
CrossEntropy cross_entropy(const Tensor& logits, const Tensor& labels, int64_t ignored,
                           bool averaged);

}  // namespace tapegrad::kernels
