#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <variant>

// Operands broadcast, and share one dtype. A result is laid out like its first full-size operand.
namespace tapegrad::kernels {

/// `neg`, `abs`, `sign` and `relu` take any dtype, and the others f32 and f64 alone.
enum class Unary {
  neg,
  abs,
  sign,
  relu,
  round,
  floor,
  ceil,
  exp,
  expm1,
  log,
  log1p,
  log2,
  sqrt,
  rsqrt,
  reciprocal,
  cube,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  atanh,
  erf,
  lgamma,
  digamma,
  tanh,
  sigmoid,
  softplus,
  gelu,
  gelu_tanh,
  silu,
  hardsigmoid,
  hardswish,
};

/// `add`, `sub`, `mul`, `minimum`, `maximum`, `pow` and `remainder` take any dtype, and the others
/// f32 and f64 alone. `f_backward(g, s)` is g times the derivative of f, where s is f's output for
/// relu, tanh and sigmoid, and its input for the others. Where g is 0 so is the result, whatever s
/// is.
enum class Binary {
  add,
  sub,
  mul,
  minimum,
  maximum,
  pow,
  remainder,
  div,
  atan2,
  logaddexp,
  polygamma,     ///< (x, order), for an order of 1 or more
  mul_backward,  ///< (g, factor)
  div_backward,  ///< (g, divisor)
  leaky_relu,    ///< (x, negative slope)
  abs_backward,
  relu_backward,
  tanh_backward,
  sigmoid_backward,
  elu,            ///< (x, alpha)
  logistic_loss,  ///< (logit, probability)
  log_loss,       ///< (predicted probability, probability)
  softplus_backward,
  gelu_backward,
  gelu_tanh_backward,
  silu_backward,
  hardsigmoid_backward,
  hardswish_backward,
};

/// For f32 and f64 alone.
enum class Ternary {
  clamp,                ///< (x, low, high), where a bound that is NaN is ignored
  lerp,                 ///< (start, end, weight)
  nan_to_num,           ///< (x, what replaces NaN, what replaces infinity, with its sign)
  huber,                ///< (input, target, delta)
  huber_derivative,     ///< (input, target, delta): with respect to the input
  where_less,           ///< (g, a, b): g where a is less than b, else 0
  maximum_backward,     ///< (g, a, b): g where a is larger, g / 2 where they tie, else 0
  leaky_relu_backward,  ///< (g, x, negative slope)
  elu_backward,         ///< (g, x, alpha)
};

/// `gelu_tanh` is x · sigmoid(linear · x + cubic · x³).
inline constexpr double gelu_tanh_linear = 1.5957691216057308;  // √(8/π)
inline constexpr double gelu_tanh_cubic = 0.044715 * gelu_tanh_linear;

/// These give bool, and also take u8 or bool beside another dtype. `both` and `either` ask whether
/// the operands are non-zero.
enum class Comparison { equal, not_equal, less, less_equal, both, either };

/// (condition, if_true, if_false), where the condition is bool.
struct Where {
  bool operator==(const Where&) const = default;
};

/// Any of the above, or the conversion to a dtype.
using Function = std::variant<Unary, Binary, Ternary, Comparison, Where, DType>;

/// The dtype of the result. Throws if `function` does not take the dtypes of these operands.
DType result_type(Function function, std::span<const Tensor* const> operands);

Tensor map(Function function, std::span<const Tensor* const> operands);
template <std::same_as<Tensor>... Tensors>
Tensor map(Function function, const Tensors&... operands) {
  const std::array<const Tensor*, sizeof...(Tensors)> all{&operands...};
  return map(function, std::span(all));
}

inline Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  return map(Where{}, condition, if_true, if_false);
}

}  // namespace tapegrad::kernels
