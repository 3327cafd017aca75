#pragma once

#include <tapegrad/autograd/ops/losses.hpp>

namespace tapegrad {

struct CtcLossOptions {
  int64_t blank = 0;
  Reduction reduction = Reduction::mean;  ///< `mean` first divides each loss by its target length
  bool zero_infinity = false;             ///< counts a sample that cannot be aligned as 0
};

/// Connectionist temporal classification: -log of the chance that log-probabilities [T, N, C] spell
/// the targets, once repeats are merged and blanks dropped. Targets are i64, either padded to
/// [N, S] or joined along one axis. The lengths are i64 [N]. For one sample, leave N out.
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, CtcLossOptions options = {});

}  // namespace tapegrad
