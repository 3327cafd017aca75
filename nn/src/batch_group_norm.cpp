#include <tapegrad/autograd/ops/batch_group_norm.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/batch_group_norm.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <mutex>

namespace tapegrad::nn {
namespace {

// The op guards the running statistics. This guards the counts, and outside the layers it leaves
// them free to move.
constinit std::mutex count_mutex;

}  // namespace

BatchNorm::BatchNorm(int spatial_axes, int64_t channels, const BatchNormOptions& options)
    : spatial_axes_(spatial_axes), channels_(channels), options_(options) {
  if (channels < 1) fail("BatchNorm", "it needs at least one channel, not {}", channels);
  if (options.affine) {
    weight = parameter(ones({channels}));
    bias = parameter(zeros({channels}));
  }
  if (options.track_running_stats) {
    running_mean = zeros({channels});
    running_var = ones({channels});
    num_batches_tracked = zeros({}, DType::i64);
  }
}

void BatchNorm::check_input(const Tensor& x) const {
  const bool has_rank = spatial_axes_ == 1 ? x.dim() == 2 || x.dim() == 3 : x.dim() == 4;
  if (has_rank && x.size(1) == channels_) return;
  if (spatial_axes_ == 2)
    fail("batch_norm", "input {} must be [N, {}, H, W]", x.shape(), channels_);
  fail("batch_norm", "input {0} must be [N, {1}] or [N, {1}, L]", x.shape(), channels_);
}

Tensor BatchNorm::forward(const Tensor& x) const {
  check_input(x);
  const auto normalize = [&](bool training, double momentum) {
    return batch_norm(x, running_mean, running_var, weight, bias,
                      {training, momentum, options_.eps});
  };
  if (!options_.track_running_stats) return normalize(true, 0);
  if (!is_training()) return normalize(false, 0);

  // A batch counts only once it has been accepted. Without a momentum its share depends on the
  // count, so such batches take turns.
  std::unique_lock lock(count_mutex, std::defer_lock);
  if (!options_.momentum) lock.lock();
  Tensor y = normalize(
      true, options_.momentum ? *options_.momentum : 1 / (num_batches_tracked.item<double>() + 1));
  if (options_.momentum) lock.lock();
  assign(num_batches_tracked, num_batches_tracked.item<int64_t>() + 1);
  return y;
}

void BatchNorm::visit(Visitor& v) {
  v("weight", weight);
  v("bias", bias);
  v.buffer("running_mean", running_mean);
  v.buffer("running_var", running_var);
  v.buffer("num_batches_tracked", num_batches_tracked);
}

GroupNorm::GroupNorm(Integer groups, Integer channels, const GroupNormOptions& options)
    : groups_(groups), eps_(options.eps) {
  if (groups < 1 || channels < 1 || channels % groups != 0)
    fail("GroupNorm", "{} channels cannot be split into {} groups", int64_t{channels}, groups_);
  if (options.affine) {
    weight = parameter(ones({channels}));
    bias = parameter(zeros({channels}));
  }
}

Tensor GroupNorm::forward(const Tensor& x) const {
  return group_norm(x, groups_, weight, bias, eps_);
}

void GroupNorm::visit(Visitor& v) {
  v("weight", weight);
  v("bias", bias);
}

Tensor InstanceNorm::forward(const Tensor& x) const {
  const int64_t batch_axes = x.dim() - 1 - spatial_axes_;
  if ((batch_axes != 0 && batch_axes != 1) || x.size(batch_axes) != channels_ ||
      x.shape().subrange(batch_axes + 1, x.dim()).numel() < 2) {
    fail("instance_norm", "input {} must be [N, {}, {}], with several values in each channel",
         x.shape(), channels_, spatial_axes_ == 1 ? "L" : "H, W");
  }
  return batch_axes == 1 ? GroupNorm::forward(x) : squeeze(GroupNorm::forward(unsqueeze(x, 0)), 0);
}

}  // namespace tapegrad::nn
