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

}  // namespace tapegrad::nn
