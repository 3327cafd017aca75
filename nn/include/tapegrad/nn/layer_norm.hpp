#pragma once

#include <tapegrad/nn/module.hpp>

#include <optional>

// These normalise over the last axes, whose sizes they are given: one, or a shape. A weight starts
// as ones and a bias as zeros.
namespace tapegrad::nn {

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;  ///< learn a weight and, unless `bias` is false, a bias
  bool bias = true;
};

class LayerNorm : public Layer {
 public:
  explicit LayerNorm(const Axes& normalized_shape, const LayerNormOptions& options = {});

  Tensor forward(const Tensor& x) const override;
  void visit(Visitor& v) override;

  Tensor weight, bias;  ///< of the normalized shape, or undefined

 private:
  Shape shape_;
  double eps_;
};

struct RMSNormOptions {
  std::optional<double> eps{};  ///< by default the machine epsilon of the input's dtype
  bool elementwise_affine = true;
};

class RMSNorm : public Layer {
 public:
  explicit RMSNorm(const Axes& normalized_shape, const RMSNormOptions& options = {});

  Tensor forward(const Tensor& x) const override;
  void visit(Visitor& v) override;

  Tensor weight;  ///< of the normalized shape, or undefined

 private:
  Shape shape_;
  std::optional<double> eps_;
};

}  // namespace tapegrad::nn
