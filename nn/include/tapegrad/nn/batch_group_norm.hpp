#pragma once

#include <tapegrad/nn/module.hpp>

#include <optional>

namespace tapegrad::nn {

struct BatchNormOptions {
  double eps = 1e-5;
  /// The share of each batch in the running statistics; `std::nullopt` weighs all batches alike.
  std::optional<double> momentum = 0.1;
  bool affine = true;               ///< learn a weight and a bias
  bool track_running_stats = true;  ///< if false, evaluation too uses each batch's statistics
};

/// What BatchNorm1d and BatchNorm2d share. Many threads may call one at once, in either mode.
class BatchNorm : public Layer {
 public:
  Tensor forward(const Tensor& x) const override;
  void visit(Visitor& v) override;

  Tensor weight, bias;               ///< [channels], or undefined
  Tensor running_mean, running_var;  ///< [channels], or undefined
  Tensor num_batches_tracked;        ///< an i64 scalar, or undefined

 protected:
  BatchNorm(int spatial_axes, int64_t channels, const BatchNormOptions& options);

 private:
  void check_input(const Tensor& x) const;

  int spatial_axes_;
  int64_t channels_;
  BatchNormOptions options_;
};

/// For [N, C] or [N, C, L].
struct BatchNorm1d : BatchNorm {
  explicit BatchNorm1d(Integer channels, const BatchNormOptions& options = {})
      : BatchNorm(1, channels, options) {}
};

/// For [N, C, H, W].
struct BatchNorm2d : BatchNorm {
  explicit BatchNorm2d(Integer channels, const BatchNormOptions& options = {})
      : BatchNorm(2, channels, options) {}
};

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};

/// For [N, C, ...]. It keeps no statistics, and is the same in both modes.
class GroupNorm : public Layer {
 public:
  GroupNorm(Integer groups, Integer channels, const GroupNormOptions& options = {});

  Tensor forward(const Tensor& x) const override;
  void visit(Visitor& v) override;

  Tensor weight, bias;  ///< [channels], or undefined

 private:
  int64_t groups_;
  double eps_;
};

struct InstanceNormOptions {
  double eps = 1e-5;
  bool affine = false;
};

/// Normalises each channel of each sample by itself. The input may lack its batch axis.
class InstanceNorm : public GroupNorm {
 public:
  Tensor forward(const Tensor& x) const override;

 protected:
  InstanceNorm(int spatial_axes, int64_t channels, const InstanceNormOptions& options)
      : GroupNorm(channels, channels, {options.eps, options.affine}),
        spatial_axes_(spatial_axes),
        channels_(channels) {}

 private:
  int spatial_axes_;
  int64_t channels_;
};

/// For [N, C, L].
struct InstanceNorm1d : InstanceNorm {
  explicit InstanceNorm1d(Integer channels, const InstanceNormOptions& options = {})
      : InstanceNorm(1, channels, options) {}
};

/// For [N, C, H, W].
struct InstanceNorm2d : InstanceNorm {
  explicit InstanceNorm2d(Integer channels, const InstanceNormOptions& options = {})
      : InstanceNorm(2, channels, options) {}
};

}  // namespace tapegrad::nn
