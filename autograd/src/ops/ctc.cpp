#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/ctc.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/kernels/ctc.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <numeric>

#include "ops/combine_terms.hpp"
#include "ops/fused.hpp"
#include "ops/pointwise.hpp"

namespace tapegrad {
namespace {

constexpr std::string_view op = "ctc_loss";
using Samples = std::vector<kernels::CtcSample>;

std::vector<int64_t> read_lengths(std::string_view name, const Tensor& lengths, int64_t batch,
                                  int64_t most) {
  if (lengths.dtype() != DType::i64 || lengths.numel() != batch) {
    fail(op, "{} must be i64 [{}], one for each sample of log_probs [T, N, C], not {} {}", name,
         batch, to_string(lengths.dtype()), lengths.shape());
  }
  std::vector<int64_t> values = lengths.to_vector<int64_t>();
  for (const int64_t length : values) {
    if (length < 0 || length > most)
      fail(op, "{} holds {}, which is not from 0 to {}", name, length, most);
  }
  return values;
}

Samples read_samples(const Shape& shape, const Tensor& targets, const Tensor& input_lengths,
                     const Tensor& target_lengths, int64_t blank) {
  const int64_t batch = shape[1], classes = shape[2];
  if (blank < 0 || blank >= classes) fail(op, "blank {} is not among {} classes", blank, classes);
  const bool are_padded = targets.dim() == 2 && targets.size(0) == batch;
  if (targets.dtype() != DType::i64 || (!are_padded && targets.dim() != 1)) {
    fail(op, "targets for log_probs {} must be i64, [{}, S] or joined along one axis, not {} {}",
         shape, batch, to_string(targets.dtype()), targets.shape());
  }
  const int64_t width = targets.size(-1);
  const auto steps = read_lengths("input_lengths", input_lengths, batch, shape[0]);
  const auto lengths = read_lengths("target_lengths", target_lengths, batch, width);
  const int64_t total = std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  if (!are_padded && total != width)
    fail(op, "target_lengths add up to {}, but the joined targets hold {}", total, width);

  const std::vector<int64_t> labels = targets.to_vector<int64_t>();
  Samples samples;
  for (int64_t i = 0, first = 0; i < batch; first += are_padded ? width : lengths[i], ++i) {
    std::vector<int64_t> states(2 * lengths[i] + 1, blank);
    for (int64_t j = 0; j < lengths[i]; ++j) {
      const int64_t label = labels[first + j];
      if (label == blank) fail(op, "the target of sample {} holds the blank, {}", i, blank);
      if (label < 0 || label >= classes)
        fail(op, "label {} of sample {} is not among {} classes", label, i, classes);
      states[2 * j + 1] = label;
    }
    samples.push_back({steps[i], std::move(states)});
  }
  return samples;
}

// The loss of one sample [T, C] in plain ops, for higher derivatives.
Tensor plain_loss(const Tensor& log_probs, const kernels::CtcSample& sample) {
  constexpr double impossible = -1e30;  // finite, so that every derivative is too
  const Tensor states = tensor(sample.states);
  const int64_t count = states.numel();
  const auto shifted = [&](const Tensor& x, int64_t by, Scalar filler) {
    return slice(pad(x, {by, 0}, {.value = filler}), 0, 0, count);
  };
  const Tensor cannot_skip = states == shifted(states, 2, -1);
  const Tensor emissions = index_select(slice(log_probs, 0, 0, sample.steps), 1, states);
  Tensor alpha = pad(zeros({1}, log_probs.dtype()), {0, count - 1}, {.value = impossible});
  for (const Tensor& emission : unbind(clamp_min(emissions, impossible))) {
    const Tensor skip = masked_fill(shifted(alpha, 2, impossible), cannot_skip, impossible);
    alpha = emission + logsumexp(stack({alpha, shifted(alpha, 1, impossible), skip}), 0);
  }
  const Tensor log_likelihood = logsumexp(slice(alpha, 0, -2));
  return masked_fill(-log_likelihood, log_likelihood < impossible / 2, INFINITY);
}

}  // namespace

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, CtcLossOptions options) {
  require_floating(op, log_probs);
  if (log_probs.dim() == 2) {
    return squeeze(ctc_loss(unsqueeze(log_probs, 1),
                            targets.dim() == 1 ? unsqueeze(targets, 0) : targets, input_lengths,
                            target_lengths, options));
  }
  if (log_probs.dim() != 3)
    fail(op, "log_probs must be [T, N, C] or [T, C], not {}", log_probs.shape());
  const auto samples = std::make_shared<const Samples>(
      read_samples(log_probs.shape(), targets, input_lengths, target_lengths, options.blank));

  const kernels::CtcResult result = kernels::ctc(log_probs, *samples, is_tracked(log_probs));
  const auto kernel = [posteriors = result.posteriors](const Backward& backward) {
    const Tensor g = expand(unsqueeze(-backward.gradient, 1), posteriors.shape());
    return std::vector{times(g, posteriors), Tensor(), Tensor(), Tensor()};
  };
  const auto definition = [samples](const std::vector<Tensor>& inputs) {
    std::vector<Tensor> losses = unbind(inputs[0], 1);
    for (size_t i = 0; i < losses.size(); ++i) losses[i] = plain_loss(losses[i], (*samples)[i]);
    return losses.empty() ? sum(inputs[0], {0, 2}) : stack(losses);
  };
  Tensor losses =
      record_fused({op, {{"blank", options.blank}}}, result.losses,
                   {log_probs, targets, input_lengths, target_lengths}, kernel, definition);

  if (options.zero_infinity) losses = masked_fill(losses, losses == INFINITY, 0);
  if (options.reduction == Reduction::mean) losses /= clamp_min(flatten(target_lengths), 1);
  return combine_terms(losses, options.reduction);
}

}  // namespace tapegrad
