#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

#include <optional>

namespace tapegrad {

// Element by element, giving bool tensors.
Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);

Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);
Tensor logical_xor(const Tensor& a, const Tensor& b);
Tensor logical_not(const Tensor& x);

Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isfinite(const Tensor& x);
/// `x` with NaN and the infinities replaced: by default, by 0 and the extremes of its dtype.
Tensor nan_to_num(const Tensor& x, double nan = 0, std::optional<double> posinf = {},
                  std::optional<double> neginf = {});

/// Where |a - b| ≤ atol + rtol · |b|. An infinity is close to itself alone.
Tensor isclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
               bool equal_nan = false);
/// Whether `isclose` holds everywhere.
bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);

/// `if_true` where the bool `condition` holds, and `if_false` elsewhere.
Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);
/// `x` with `value` wherever the bool `mask`, which must broadcast to it, holds.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);

// NaN wins all of these. Where `a` and `b` tie, each gets half of the gradient.
Tensor minimum(const Operand& a, const Operand& b);
Tensor maximum(const Operand& a, const Operand& b);
Tensor clamp(const Tensor& x, const Operand& low, const Operand& high);
Tensor clamp_min(const Tensor& x, const Operand& low);
Tensor clamp_max(const Tensor& x, const Operand& high);

// The same again, for tensors alone, so that the templates of these names in std do not win.
Tensor min(const Tensor& a, const Tensor& b);
Tensor max(const Tensor& a, const Tensor& b);
Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high);

}  // namespace tapegrad
