#include <tapegrad/autograd/checkpoint.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/batch_group_norm.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/batch_group_norm.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <mutex>
#include <optional>

#include "ops/as_images.hpp"
#include "ops/fused.hpp"

namespace tapegrad {
namespace {

using kernels::ChannelMoments;

// It is held for a few operations on each channel, so all layers can share it.
constinit std::mutex running_statistics_mutex;

enum class MomentsOf { batch, sample, earlier_batches };

struct NormRule {
  // The gradients of x, weight and bias.
  std::vector<Tensor> operator()(const Backward& backward) const {
    const kernels::BatchGroupNormGradients found = kernels::batch_group_norm_backward(
        backward.gradient, x, moments, eps, weight, source != MomentsOf::earlier_batches && !shard);
    return {shard ? found.x + through_shared_moments(found) : found.x, found.weight, found.bias};
  }

  // -weight · (mean(g) + x̂ · mean(g · x̂)) / √(variance + eps), with means over the whole batch.
  Tensor through_shared_moments(const kernels::BatchGroupNormGradients& own) const {
    Tensor factor = to(rsqrt(moments.variance + eps) / -count, x.dtype());
    if (weight.defined()) factor = factor * weight;
    const Tensor terms = factor * sum_over_shards(stack({own.weight, own.bias}), *shard);
    return kernels::batch_group_norm(x, moments, eps, select(terms, 0, 0), select(terms, 0, 1));
  }

  // The op itself in plain ops, on other tensors with the values of x, weight and bias.
  Tensor operator()(const std::vector<Tensor>& in) const {
    const int64_t channels = x.size(1), groups = moments.mean.size(1);
    const Shape grouped{x.size(0), groups, channels / groups,
                        x.shape().subrange(2, x.dim()).numel()};
    const Axes axes = source == MomentsOf::sample ? Axes{2, 3} : Axes{0, 2, 3};
    const auto average = [&](const Tensor& t) {
      return shard ? sum_over_shards(sum(t, axes, true), *shard) / count : mean(t, axes, true);
    };
    const auto per_group = [&](const Tensor& t) {
      return to(reshape(t, {t.size(0), groups, 1, 1}), x.dtype());
    };
    const auto per_channel = [&](const Tensor& t) {
      return reshape(t, {groups, channels / groups, 1});
    };

    // The known moments bring x to a safe scale. Its own then make the result depend on x.
    const Tensor r = per_group(rsqrt(moments.variance + eps));
    Tensor y = (reshape(in[0], grouped) - per_group(moments.mean)) * r;
    if (source != MomentsOf::earlier_batches) {
      const Tensor centred = y - average(y);
      y = centred * rsqrt(average(square(centred)) + eps * r * r);
    }
    if (in[1].defined()) y = y * per_channel(in[1]);
    if (in[2].defined()) y = y + per_channel(in[2]);
    return reshape(y, x.shape());
  }

  Tensor x, weight;
  ChannelMoments moments;
  MomentsOf source;
  double eps;
  std::optional<BatchShard> shard{};  // if the moments are those of a larger batch
  double count = 0;                   // of the values a channel in the batch
};

// Makes the moments and the count of a shard those of the whole batch. The variance is summed
// about the batch's mean, which takes a second exchange but loses no digits.
void share_moments(NormRule& rule) {
  const auto& [mean, variance] = rule.moments;
  const int64_t channels = mean.size(1);
  const Tensor sums =
      sum_over_shards(cat({mean, ones({1, 1}, DType::f64)}, 1) * rule.count, *rule.shard);
  const auto count = select(sums, 1, channels).item<double>();
  const Tensor shared_mean = narrow(sums, 1, 0, channels) / count;
  const Tensor spread = (variance + square(mean - shared_mean)) * (rule.count / count);
  rule.moments = {shared_mean, sum_over_shards(spread, *rule.shard)};
  rule.count = count;
}

NormRule rule_in_training(const Tensor& x, const Tensor& weight, double eps) {
  const Tensor packed = channels_last(x);
  NormRule rule{packed, weight, kernels::channel_moments(packed, x.size(1), false, eps),
                MomentsOf::batch, eps};
  rule.count = static_cast<double>(x.numel()) / static_cast<double>(x.size(1));
  if (current_shard() != nullptr) {
    rule.shard = *current_shard();
    share_moments(rule);
  }
  return rule;
}

Tensor normalize_channels(std::string_view op, const NormRule& rule, const Tensor& bias) {
  return record_fused({op,
                       {{"eps", rule.eps},
                        {"groups", rule.moments.mean.size(1)},
                        {"training", rule.source != MomentsOf::earlier_batches}}},
                      kernels::batch_group_norm(rule.x, rule.moments, rule.eps, rule.weight, bias),
                      {rule.x, rule.weight, bias}, rule, rule);
}

void check_input(std::string_view op, const Tensor& x, double eps) {
  if (x.dim() < 2 || x.size(1) == 0) fail(op, "input {} must be [N, C, ...]", x.shape());
  require_floating(op, x);
  if (!(eps >= 0)) fail(op, "eps must be at least 0, not {}", eps);
}

void check_per_channel(std::string_view op, const Tensor& x, std::string_view name,
                       const Tensor& values) {
  if (!values.defined()) return;
  if (values.shape() != Shape{x.size(1)})
    fail(op, "input {} does not match {} {}", x.shape(), name, values.shape());
  require_same_dtype(op, x, values);
}

// A copy, which neither another thread nor a later batch can change.
ChannelMoments read_running(const Tensor& mean, const Tensor& variance) {
  const auto copy = [](const Tensor& running) {
    return kernels::clone(kernels::cast(running, DType::f64)).view({1, running.numel()}, {0, 1});
  };
  const std::lock_guard lock(running_statistics_mutex);
  return {copy(mean), copy(variance)};
}

void move_towards(const Tensor& running, const Tensor& target, double factor, double momentum) {
  std::vector<double> values = running.to_vector<double>();
  const std::vector<double> targets = target.to_vector<double>();
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = (1 - momentum) * values[i] + momentum * factor * targets[i];
  kernels::copy_into(running, tensor(values));
}

}  // namespace

Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight, const Tensor& bias, const BatchStatisticsOptions& options) {
  constexpr std::string_view op = "batch_norm";
  check_input(op, x, options.eps);
  check_per_channel(op, x, "running_mean", running_mean);
  check_per_channel(op, x, "running_var", running_var);
  check_per_channel(op, x, "weight", weight);
  check_per_channel(op, x, "bias", bias);
  const bool tracks = running_mean.defined();
  if (tracks != running_var.defined() || !(tracks || options.training))
    fail(op, "give both running_mean and running_var; in training both may be undefined");
  if (tracks && (is_parameter(running_mean) || is_parameter(running_var)))
    fail(op, "running statistics get no gradient, so they must not be parameters");
  if (!options.training) {
    return normalize_channels(op,
                              {channels_last(x), weight, read_running(running_mean, running_var),
                               MomentsOf::earlier_batches, options.eps},
                              bias);
  }

  const NormRule rule = rule_in_training(x, weight, options.eps);
  const double count = rule.count;
  if (count == 1) {
    fail(op,
         "training needs more than one value a channel, but the input is {}. Use a larger batch, "
         "or eval()",
         x.shape());
  }
  if (!(options.momentum >= 0 && options.momentum <= 1))
    fail(op, "momentum must be between 0 and 1, not {}", options.momentum);
  Tensor y = normalize_channels(op, rule, bias);
  if (tracks && count > 0 && !is_recomputing()) {
    const std::lock_guard lock(running_statistics_mutex);
    move_towards(running_mean, rule.moments.mean, 1, options.momentum);
    move_towards(running_var, rule.moments.variance, count / (count - 1), options.momentum);
  }
  return y;
}

Tensor group_norm(const Tensor& x, Integer groups, const Tensor& weight, const Tensor& bias,
                  double eps) {
  constexpr std::string_view op = "group_norm";
  check_input(op, x, eps);
  check_per_channel(op, x, "weight", weight);
  check_per_channel(op, x, "bias", bias);
  if (groups < 1 || x.size(1) % groups != 0)
    fail(op, "the channels of {} cannot be split into {} groups", x.shape(), int64_t{groups});
  const Tensor packed = x.is_contiguous() ? x : channels_last(x);
  return normalize_channels(
      op,
      {packed, weight, kernels::channel_moments(packed, groups, true, eps), MomentsOf::sample, eps},
      bias);
}

}  // namespace tapegrad
