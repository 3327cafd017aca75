#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// How a loss combines its terms. `batchmean` divides their sum by the size of the first axis.
enum class Reduction { mean, sum, none, batchmean };

struct CrossEntropyOptions {
  Tensor weight{};              ///< [C]: how much each class counts; the mean is weighted too
  int64_t ignore_index = -100;  ///< a label that counts for nothing
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;  ///< the share of each target that is spread over all classes
};

/// -log softmax(logits)[label], for logits [C], [N, C] or [N, C, ...]. Targets are i64 labels,
/// shaped like the logits without the class axis, or probabilities, shaped like the logits.
Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                     const CrossEntropyOptions& options = {});

struct NllLossOptions {
  Tensor weight{};
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::mean;
};

/// -log_probabilities[label], with the shapes and options of `cross_entropy`.
Tensor nll_loss(const Tensor& log_probabilities, const Tensor& labels,
                const NllLossOptions& options = {});

/// sum(terms · weights) / sum(weights), for a loss or metric with a mask or weights of its own.
/// Unlike that quotient written out, it is combined rightly over batches and ranks.
Tensor weighted_mean(const Tensor& terms, const Tensor& weights);

// In the rest, input and target must have one shape: they are not broadcast.

struct LossOptions {
  Reduction reduction = Reduction::mean;
};

Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options = {});
Tensor l1_loss(const Tensor& input, const Tensor& target, LossOptions options = {});

struct HuberLossOptions {
  Reduction reduction = Reduction::mean;
  double delta = 1;
};

/// Half the squared error up to an error of `delta`, and linear beyond.
Tensor huber_loss(const Tensor& input, const Tensor& target, HuberLossOptions options = {});

struct SmoothL1LossOptions {
  Reduction reduction = Reduction::mean;
  double beta = 1;
};

/// `huber_loss` with a delta of `beta`, divided by `beta`. At a beta of 0 it is `l1_loss`.
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1LossOptions options = {});

struct WeightedLossOptions {
  Tensor weight{};  ///< multiplies each term
  Reduction reduction = Reduction::mean;
};

/// The cross-entropy of probabilities against target ones. Each logarithm is at least -100.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const WeightedLossOptions& options = {});

struct BinaryCrossEntropyOptions {
  Tensor weight{};  ///< multiplies each term
  Reduction reduction = Reduction::mean;
  Tensor pos_weight{};  ///< multiplies the part of each term that is for a positive target
};

/// The cross-entropy of sigmoid(logits) against target probabilities.
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                        const BinaryCrossEntropyOptions& options = {});

struct KlDivOptions {
  Reduction reduction = Reduction::mean;  ///< `batchmean` gives the mean divergence of the rows
  bool log_target = false;
};

/// target · (log target - input), where `input` holds log-probabilities.
Tensor kl_div(const Tensor& input, const Tensor& target, KlDivOptions options = {});

}  // namespace tapegrad
