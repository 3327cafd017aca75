// Trigonometric and hyperbolic vector functions that are right for every input.
#if defined(TAPEGRAD_CPU_TRIGONOMETRY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_TRIGONOMETRY_INL
#undef TAPEGRAD_CPU_TRIGONOMETRY_INL
#else
#define TAPEGRAD_CPU_TRIGONOMETRY_INL
#endif

#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// `fast` in the lanes where Highway's sine and cosine hold, and `exact` in the others.
template <class T, class Fast, class Exact>
HWY_INLINE Vec<T> trigonometric(Vec<T> x, Fast fast, Exact exact) {
  if (!HWY_NATIVE_FMA) return each_lane(x, exact);
  const Mask<T> holds = abs(x) < 39000;
  const Vec<T> result = fast(select(holds, x, 0));
  return hn::AllTrue(Tag<T>(), holds) ? result : select(holds, result, each_lane(x, exact));
}

template <class T>
HWY_INLINE Vec<T> sin(Vec<T> x) {
  return trigonometric(
      x, [](Vec<T> small) -> Vec<T> { return hn::Sin(Tag<T>(), small.raw); },
      [](T value) { return std::sin(value); });
}

template <class T>
HWY_INLINE Vec<T> cos(Vec<T> x) {
  return trigonometric(
      x, [](Vec<T> small) -> Vec<T> { return hn::Cos(Tag<T>(), small.raw); },
      [](T value) { return std::cos(value); });
}

/// For x = n · π/2 + r, it is tan(r) or -1 / tan(r), by Lambert's continued fraction for tan(r).
template <class T>
HWY_INLINE Vec<T> tan_of_small(Vec<T> x) {
  const Vec<T> n = round(x * (2 * std::numbers::inv_pi));
  // π/2 in three parts, as r may be far smaller than x.
  const Vec<T> r = sizeof(T) == 4
                       ? fma(n, 0x1.ee59dap-50, fma(n, 0x1.777a5cp-25, fma(n, -0x1.921fb6p+0, x)))
                       : fma(n, 0x1.f1976b7ed8fbcp-110,
                             fma(n, -0x1.1a62633145c07p-54, fma(n, -0x1.921fb54442d18p+0, x)));
  constexpr double unit = 34459425;
  const Vec<T> square = r * r;
  const Vec<T> p = r * polynomial(square, 1, -4729725 / unit, 135135 / unit, -990 / unit, 1 / unit);
  const Vec<T> q = polynomial(square, 1, -16216200 / unit, 945945 / unit, -13860 / unit, 45 / unit);
  const Mask<T> is_even = n * 0.5 == floor(n * 0.5);
  return select(x == 0, x, select(is_even, p, -q) / select(is_even, q, p));
}

template <class T>
HWY_INLINE Vec<T> tan(Vec<T> x) {
  return trigonometric(
      x, [](Vec<T> small) { return tan_of_small(small); }, [](T value) { return std::tan(value); });
}

/// With the special cases of std::atan2.
template <class T>
HWY_INLINE Vec<T> atan2(Vec<T> y, Vec<T> x) {
  const Vec<T> slope = select(abs(y) == abs(x), select(y == 0, 0, Vec<T>(1)), abs(y / x));
  const Vec<T> acute = hn::Atan(Tag<T>(), slope.raw);
  return copysign(select(copysign<T>(1, x) < 0, std::numbers::pi - acute, acute), y);
}

/// exp(|x|) / 2, also where exp(|x|) would overflow.
template <class T>
HWY_INLINE Vec<T> half_exp_of_magnitude(Vec<T> x) {
  const Vec<T> root = exp(0.5 * abs(x));
  return 0.5 * root * root;
}

template <class T>
HWY_INLINE Vec<T> cosh(Vec<T> x) {
  const Vec<T> half = half_exp_of_magnitude(x);
  return half + 0.25 / half;
}

/// Near zero, where the exponentials would cancel, by its Taylor series.
template <class T>
HWY_INLINE Vec<T> sinh(Vec<T> x) {
  const Vec<T> half = half_exp_of_magnitude(x), square = x * x;
  const Vec<T> tail = sizeof(T) == 4 ? Vec<T>(0)
                                     : polynomial(square, 1. / 39916800, 1. / 6227020800,
                                                  1. / 1307674368000, 1. / 355687428096000);
  return select(abs(x) < 1,
                x * polynomial(square, 1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880, tail),
                copysign(half - 0.25 / half, x));
}

template <class T>
HWY_INLINE Vec<T> atanh(Vec<T> x) {
  return copysign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x);
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
