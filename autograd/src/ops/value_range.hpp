#pragma once

#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {

/// Throws unless the smallest and the largest element of `x` are `allowed`, which NaN must not be.
/// A tensor inside a formula has no values yet, and passes.
template <class Allowed>
void require_range(std::string_view op, std::string_view rule, const Tensor& x, Allowed allowed) {
  if (x.is_placeholder() || x.numel() == 0) return;
  for (const auto reducer : {kernels::Reducer::min, kernels::Reducer::max}) {
    const Tensor extreme = kernels::reduce(reducer, x, Axes::all(x.dim()));
    const auto value = extreme.item<double>();
    if (!allowed(value)) fail(op, "{}, but one is {}", rule, value);
  }
}

inline bool is_probability(double value) { return value >= 0 && value <= 1; }

}  // namespace tapegrad
