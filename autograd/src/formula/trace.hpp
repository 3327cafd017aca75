#pragma once

#include "formula/program.hpp"

namespace tapegrad::detail {

/// While it lives, an element-wise op on a placeholder computes nothing, and is noted here.
class FormulaTrace {
 public:
  FormulaTrace();

  /// A placeholder that stands for `x`.
  Tensor input(const Tensor& x);
  /// The placeholder for the result. An operand with values becomes one more input.
  Tensor add(const Pointwise& op, Inputs operands);

  /// Throws if `x` is a placeholder of another trace.
  void check_own(const Tensor& x) const;

  /// The steps that `outputs` need, and the tensors that are their inputs.
  std::pair<Graph, CachedVector<Tensor>> extract(std::span<const Tensor> outputs) const;

 private:
  uint32_t step_of(const Tensor& x);
  Tensor placeholder(uint32_t step, const Shape& shape) const;

  uint64_t serial_;
  CachedVector<Step> steps_;
  CachedVector<std::pair<uint32_t, Tensor>> inputs_;  // with their steps
  ScopedValue<FormulaTrace*> installed_{context.formula, this};
};

/// `detach` inside a formula.
Tensor detach_placeholder(const Tensor& x);

}  // namespace tapegrad::detail
