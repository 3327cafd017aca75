#pragma once

#include <tapegrad/optim/rule.hpp>

// The built-in rules, for a weight w with gradient g at its step t, counted from 1.
// Unless a rule says otherwise, `weight_decay` first adds weight_decay·w to g.
namespace tapegrad::optim {

/// w -= lr·g
struct SgdOptions {
  double lr = 1e-2;
  double weight_decay = 0;

  static constexpr std::string_view rule = "Sgd";
  void check() const;
};

/// v = momentum·v - lr·g;  w += v, or with `nesterov`, w += momentum·v - lr·g
struct MomentumOptions {
  double lr = 1e-2;
  double momentum = 0.9;
  double weight_decay = 0;
  bool nesterov = false;
  /// b = momentum·b + g;  w -= lr·b, or with `nesterov`, w -= lr·(g + momentum·b). The steps are
  /// the same at a constant rate, but a new rate takes hold at once.
  bool pytorch_form = false;

  static constexpr std::string_view rule = "Momentum";
  void check() const;
};

/// s += g²;  w -= lr·g / (√s + eps)
struct AdaGradOptions {
  double lr = 1e-2;
  double eps = 1e-7;
  double weight_decay = 0;

  static constexpr std::string_view rule = "AdaGrad";
  void check() const;
};

/// s = decay·s + (1-decay)·g²;  w -= lr·g / (√s + eps)
struct RmsPropOptions {
  double lr = 1e-3;
  double decay = 0.9;
  double eps = 1e-7;
  double weight_decay = 0;

  static constexpr std::string_view rule = "RmsProp";
  void check() const;
};

/// s = decay·s + (1-decay)·g²;  d = g·√((u + eps) / (s + eps));  u = decay·u + (1-decay)·d²;
/// w -= lr·d
struct AdaDeltaOptions {
  double lr = 1;
  double decay = 0.9;
  double eps = 1e-6;
  double weight_decay = 0;

  static constexpr std::string_view rule = "AdaDelta";
  void check() const;
};

/// m = β1·m + (1-β1)·g;  v = β2·v + (1-β2)·g²;  w -= lr·(m / (1-β1^t)) / (√(v / (1-β2^t)) + eps)
struct AdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;  ///< divide by the largest v so far

  static constexpr std::string_view rule = "Adam";
  void check() const;
};

/// w *= 1 - lr·weight_decay, then Adam's step
struct AdamWOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;

  static constexpr std::string_view rule = "AdamW";
  void check() const;
};

/// w *= 1 - lr·weight_decay;  w -= lr·sign(β1·m + (1-β1)·g);  m = β2·m + (1-β2)·g
struct LionOptions {
  double lr = 1e-4;
  double beta1 = 0.9;
  double beta2 = 0.99;
  double weight_decay = 0;

  static constexpr std::string_view rule = "Lion";
  void check() const;
};

/// A built-in rule, whose step is one fused vector pass over all its parameters.
template <RuleOptions Options>
class Fused final : public Grouped<Options> {
 public:
  using Grouped<Options>::Grouped;

 private:
  void apply(std::span<const Update> updates) override;
};

using Sgd = Fused<SgdOptions>;
using Momentum = Fused<MomentumOptions>;
using AdaGrad = Fused<AdaGradOptions>;
using RmsProp = Fused<RmsPropOptions>;
using AdaDelta = Fused<AdaDeltaOptions>;
using Adam = Fused<AdamOptions>;
using AdamW = Fused<AdamWOptions>;
using Lion = Fused<LionOptions>;

}  // namespace tapegrad::optim
