#pragma once

#include <tapegrad/nn/module.hpp>

namespace tapegrad::nn {

struct LinearOptions {
  bool bias = true;
};

/// x·weightᵀ + bias over the last axis. Both start uniform within ±1/√in_features.
class Linear : public Layer {
 public:
  Linear(Integer in_features, Integer out_features, LinearOptions options = {});

  Tensor forward(const Tensor& x) const override;
  void visit(Visitor& v) override;

  Tensor weight;  ///< [out_features, in_features]
  Tensor bias;    ///< [out_features], or undefined
};

}  // namespace tapegrad::nn
