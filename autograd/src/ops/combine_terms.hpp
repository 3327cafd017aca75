#pragma once

#include <tapegrad/autograd/ops/losses.hpp>

namespace tapegrad {

/// What `reduction` divides the sum of terms of this shape by.
inline int64_t divisor_of(Reduction reduction, const Tensor& terms) {
  if (reduction == Reduction::mean) return terms.numel();
  return reduction == Reduction::batchmean && terms.dim() != 0 ? terms.size(0) : 1;
}

/// The terms of a loss, combined as `reduction` says.
Tensor combine_terms(const Tensor& terms, Reduction reduction);

}  // namespace tapegrad
