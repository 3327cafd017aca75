// The element-wise functions that take an instruction or two. Plain kernels and chains share them.
#if defined(TAPEGRAD_CPU_ARITHMETIC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_ARITHMETIC_INL
#undef TAPEGRAD_CPU_ARITHMETIC_INL
#else
#define TAPEGRAD_CPU_ARITHMETIC_INL
#endif

#include <tapegrad/tensor/kernels/elementwise.hpp>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// A gradient of 0 stays 0, even where the derivative is infinite or NaN.
template <class T>
HWY_INLINE Vec<T> chain(Vec<T> g, Like<T> derivative) {
  return select(g == 0, g, g * derivative);
}

template <class T>
HWY_INLINE Vec<T> sign(Vec<T> x) {
  return select(x > 0, 1, select(x < 0, Vec<T>(-1), 0));
}

/// Calls `body` with the formula of `function`, or returns false if that is no simple one.
template <class T, class Body>
HWY_INLINE bool with_arithmetic(kernels::Unary function, const Body& body) {
  using V = Vec<T>;
  using kernels::Unary;
  switch (function) {
    case Unary::neg: body([](V x) { return -x; }); break;
    case Unary::abs: body([](V x) { return abs(x); }); break;
    case Unary::relu: body([](V x) { return select(x < 0, 0, x); }); break;
    case Unary::sqrt: body([](V x) { return sqrt(x); }); break;
    default: return false;
  }
  return true;
}

template <class T, class Body>
HWY_INLINE bool with_arithmetic(kernels::Binary function, const Body& body) {
  using V = Vec<T>;
  using kernels::Binary;
  switch (function) {
    case Binary::add: body([](V a, V b) { return a + b; }); break;
    case Binary::sub: body([](V a, V b) { return a - b; }); break;
    case Binary::mul: body([](V a, V b) { return a * b; }); break;
    case Binary::div: body([](V a, V b) { return a / b; }); break;
    case Binary::mul_backward: body([](V g, V b) { return chain(g, b); }); break;
    case Binary::div_backward: body([](V g, V b) { return select(g == 0, g, g / b); }); break;
    case Binary::abs_backward: body([](V g, V x) { return g * sign(x); }); break;
    case Binary::tanh_backward: body([](V g, V y) { return chain(g, 1 - y * y); }); break;
    case Binary::sigmoid_backward: body([](V g, V y) { return chain(g, y * (1 - y)); }); break;
    default: return false;
  }
  return true;
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
