#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::kernels {

/// What one sample of `ctc` must spell out.
struct CtcSample {
  int64_t steps;
  std::vector<int64_t> states;  ///< its labels, with a blank before, between and after them
};

struct CtcResult {
  Tensor losses;  ///< [N]: infinite where no alignment is possible
  /// [T, N, C]: the chance that an alignment emits the class at that step, which is minus the
  /// gradient of the loss. Zeros for an infinite loss.
  Tensor posteriors;
};

/// Connectionist temporal classification of [T, N, C], for samples that are known to fit it.
CtcResult ctc(const Tensor& log_probs, const std::vector<CtcSample>& samples, bool with_posteriors);

}  // namespace tapegrad::kernels
