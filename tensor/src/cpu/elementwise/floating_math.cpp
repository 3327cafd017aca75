#include "cpu/elementwise/functions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/floating_math.cpp"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/arithmetic-inl.hpp"
#include "cpu/elementwise/map-inl.hpp"
#include "cpu/simd/gamma-inl.hpp"
#include "cpu/simd/math-inl.hpp"
#include "cpu/simd/trigonometry-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Binary;
using kernels::gelu_tanh_cubic;
using kernels::gelu_tanh_linear;
using kernels::Ternary;
using kernels::Unary;

template <class Formula, class T, class... In>
HWY_FLATTEN void map_vectors(const MapBlock& block) {
  for_each_chunk<lanes<T>, T, In...>(block, [](int64_t count, T* out, const In*... in) {
    for_each_vector<T>(count, [&](auto at) { at.store(Formula{}(at.load(in)...), out); });
  });
}

// A kernel from a formula over one, two or three vectors. Formulas capture nothing.
template <class T, class Formula>
MapKernel row(Formula /*formula*/) {
  if constexpr (std::is_invocable_v<Formula, Vec<T>>) {
    return map_vectors<Formula, T, T>;
  } else if constexpr (std::is_invocable_v<Formula, Vec<T>, Vec<T>>) {
    return map_vectors<Formula, T, T, T>;
  } else {
    return map_vectors<Formula, T, T, T, T>;
  }
}

template <class T, class Function>
MapKernel arithmetic_kernel(Function function) {
  MapKernel kernel = nullptr;
  with_arithmetic<T>(function, [&](auto formula) { kernel = row<T>(formula); });
  return kernel;
}

template <class T>
HWY_INLINE Vec<T> clamp(Vec<T> x, Vec<T> low, Vec<T> high) {
  const Vec<T> raised = select(x < low, low, x);
  return select(raised > high, high, raised);
}

template <class T>
HWY_INLINE Vec<T> hardsigmoid(Vec<T> x) {
  return clamp<T>(x + 3, 0, 6) * (1. / 6);
}

template <class T>
HWY_INLINE Vec<T> softplus(Vec<T> x) {
  return select(x > 0, x, 0) + log1p_of_fraction(exp(-abs(x)));
}

template <class T>
HWY_INLINE Vec<T> gelu_tanh_logit(Vec<T> x) {
  return x * fma(x * x, gelu_tanh_cubic, gelu_tanh_linear);
}

// The derivative of x · sigmoid(u(x)), given u and x · u'. It avoids 1 - sigmoid(u), which cancels.
template <class T>
HWY_INLINE Vec<T> gated_derivative(Vec<T> u, Vec<T> x_times_du) {
  const Vec<T> odds = exp(-abs(u));
  const Vec<T> larger = 1 / (1 + odds), smaller = odds * larger;
  return select(u < 0, smaller, larger) + select(odds == 0, 0, larger * smaller * x_times_du);
}

template <class T>
MapKernel unary_kernel(Unary function) {
  using V = Vec<T>;
  switch (function) {
    case Unary::sign: return row<T>([](V x) { return sign(x); });
    case Unary::round: return row<T>([](V x) { return round(x); });
    case Unary::floor: return row<T>([](V x) { return floor(x); });
    case Unary::ceil: return row<T>([](V x) { return -floor(-x); });
    case Unary::exp: return row<T>([](V x) { return exp(x); });
    case Unary::expm1: return row<T>([](V x) { return expm1(x); });
    case Unary::log: return row<T>([](V x) { return log(x); });
    case Unary::log1p: return row<T>([](V x) { return log1p(x); });
    case Unary::log2: return row<T>([](V x) { return log2(x); });
    case Unary::rsqrt: return row<T>([](V x) { return 1 / sqrt(x); });
    case Unary::reciprocal: return row<T>([](V x) { return 1 / x; });
    case Unary::cube: return row<T>([](V x) { return x * x * x; });
    case Unary::sin: return row<T>([](V x) { return sin(x); });
    case Unary::cos: return row<T>([](V x) { return cos(x); });
    case Unary::tan: return row<T>([](V x) { return tan(x); });
    case Unary::asin: return row<T>([](V x) -> V { return hn::Asin(Tag<T>(), x.raw); });
    case Unary::acos: return row<T>([](V x) -> V { return hn::Acos(Tag<T>(), x.raw); });
    case Unary::atan: return row<T>([](V x) -> V { return hn::Atan(Tag<T>(), x.raw); });
    case Unary::sinh: return row<T>([](V x) { return sinh(x); });
    case Unary::cosh: return row<T>([](V x) { return cosh(x); });
    case Unary::atanh: return row<T>([](V x) { return atanh(x); });
    case Unary::erf: return row<T>([](V x) { return erf(x); });
    case Unary::lgamma: return row<T>([](V x) { return lgamma(x); });
    case Unary::digamma: return row<T>([](V x) { return digamma(x); });
    case Unary::tanh: return row<T>([](V x) { return tanh(x); });
    case Unary::sigmoid: return row<T>([](V x) { return sigmoid(x); });
    case Unary::softplus: return row<T>([](V x) { return softplus(x); });
    case Unary::gelu: return row<T>([](V x) { return x * Normal<T>(x).below; });
    case Unary::gelu_tanh: return row<T>([](V x) { return x * sigmoid(gelu_tanh_logit(x)); });
    case Unary::silu: return row<T>([](V x) { return x * sigmoid(x); });
    case Unary::hardsigmoid: return row<T>([](V x) { return hardsigmoid(x); });
    case Unary::hardswish: return row<T>([](V x) { return x * hardsigmoid(x); });
    default: return arithmetic_kernel<T>(function);
  }
}

template <class T>
MapKernel binary_kernel(Binary function) {
  using V = Vec<T>;
  switch (function) {
    case Binary::minimum: return row<T>([](V a, V b) { return minimum(a, b); });
    case Binary::maximum: return row<T>([](V a, V b) { return maximum(a, b); });
    case Binary::pow: return row<T>([](V a, V b) { return pow(a, b); });
    case Binary::remainder: return row<T>([](V a, V b) { return remainder(a, b); });
    case Binary::atan2: return row<T>([](V y, V x) { return atan2(y, x); });
    case Binary::logaddexp:
      return row<T>([](V a, V b) {
        return maximum(a, b) + log1p_of_fraction(exp(select(a == b, 0, -abs(a - b))));
      });
    case Binary::polygamma:  // an order of 0 is the padding of a partial vector
      return row<T>([](V x, V order) {
        if (hn::AllTrue(Tag<T>(), hn::Or(order == 1, order == 0))) return trigamma(x);
        return each_lane(x, order, [](T at, T n) { return static_cast<T>(polygamma(at, n)); });
      });
    case Binary::leaky_relu:
      return row<T>([](V x, V slope) { return select(x > 0, x, x * slope); });
    case Binary::relu_backward: return row<T>([](V g, V y) { return select(y <= 0, 0, g); });
    case Binary::elu:
      return row<T>([](V x, V alpha) { return select(x > 0, x, alpha * expm1(x)); });
    case Binary::logistic_loss:
      return row<T>(
          [](V x, V p) { return x * select(x > 0, 1 - p, -p) + log1p_of_fraction(exp(-abs(x))); });
    case Binary::log_loss:
      return row<T>(
          [](V q, V p) { return (p - 1) * maximum(log1p(-q), -100) - p * maximum(log(q), -100); });
    case Binary::softplus_backward: return row<T>([](V g, V x) { return chain(g, sigmoid(x)); });
    case Binary::gelu_backward:
      return row<T>([](V g, V x) {
        const Normal<T> normal(x);
        return chain(g, normal.below + x * normal.density);
      });
    case Binary::gelu_tanh_backward:
      return row<T>([](V g, V x) {
        return chain(g, gated_derivative(gelu_tanh_logit(x),
                                         x * fma(x * x, 3 * gelu_tanh_cubic, gelu_tanh_linear)));
      });
    case Binary::hardsigmoid_backward:
      return row<T>([](V g, V x) { return select(abs(x) < 3, g * (1. / 6), 0); });
    case Binary::hardswish_backward:
      return row<T>([](V g, V x) {
        return select(x <= -3, 0, select(x >= 3, g, chain(g, fma(x, 1. / 3, 0.5))));
      });
    case Binary::silu_backward:
      return row<T>([](V g, V x) { return chain(g, gated_derivative(x, x)); });
    default: return arithmetic_kernel<T>(function);
  }
}

template <class T>
MapKernel ternary_kernel(Ternary function) {
  using V = Vec<T>;
  switch (function) {
    case Ternary::clamp: return row<T>([](V x, V low, V high) { return clamp(x, low, high); });
    case Ternary::lerp:  // measuring from the nearer end makes both ends exact
      return row<T>([](V from, V to, V weight) {
        return select(weight < 0.5, fma(weight, to - from, from), fma(weight - 1, to - from, to));
      });
    case Ternary::nan_to_num:
      return row<T>([](V x, V nan, V largest) {
        return select(is_nan(x), nan, select(abs(x) == infinity<T>, sign(x) * largest, x));
      });
    case Ternary::huber:
      return row<T>([](V a, V b, V delta) {
        const V size = abs(a - b);
        return select(size < delta, 0.5 * size * size, delta * (size - 0.5 * delta));
      });
    case Ternary::huber_derivative:
      return row<T>([](V a, V b, V delta) { return clamp(a - b, -delta, delta); });
    case Ternary::where_less: return row<T>([](V g, V a, V b) { return select(a < b, g, 0); });
    case Ternary::maximum_backward:
      return row<T>([](V g, V a, V b) { return select(a < b, 0, select(a == b, g * 0.5, g)); });
    case Ternary::leaky_relu_backward:
      return row<T>([](V g, V x, V slope) { return select(x > 0, g, g * slope); });
    case Ternary::elu_backward:
      return row<T>([](V g, V x, V alpha) { return select(x > 0, g, chain(g, alpha * exp(x))); });
  }
  return nullptr;
}

MapKernel find_unary(Unary function, DType dtype) {
  return with_floating_type(dtype, [=]<class T>() { return unary_kernel<T>(function); });
}

MapKernel find_binary(Binary function, DType dtype) {
  return with_floating_type(dtype, [=]<class T>() { return binary_kernel<T>(function); });
}

MapKernel find_ternary(Ternary function, DType dtype) {
  return with_floating_type(dtype, [=]<class T>() { return ternary_kernel<T>(function); });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(find_unary);
HWY_EXPORT(find_binary);
HWY_EXPORT(find_ternary);

MapKernel floating_kernel(kernels::Unary function, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_unary)(function, dtype);
}
MapKernel floating_kernel(kernels::Binary function, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_binary)(function, dtype);
}
MapKernel floating_kernel(kernels::Ternary function, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_ternary)(function, dtype);
}

}  // namespace tapegrad::cpu
#endif
