#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// How a loss combines its terms.
enum class Reduction { mean, sum, none };

struct CrossEntropyOptions {
  int64_t ignore_index = -100;  ///< a label that counts for nothing
  Reduction reduction = Reduction::mean;
};

/// -log softmax(logits)[label], for logits [N, C] and i64 labels [N].
Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                     const CrossEntropyOptions& options = {});

}  // namespace tapegrad
