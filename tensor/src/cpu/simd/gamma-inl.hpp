// The logarithm of the gamma function, and its derivatives.
#if defined(TAPEGRAD_CPU_GAMMA_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_GAMMA_INL
#undef TAPEGRAD_CPU_GAMMA_INL
#else
#define TAPEGRAD_CPU_GAMMA_INL
#endif

#include "cpu/simd/trigonometry-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// log Γ(2 + t) for |t| up to 1/2: t times a Chebyshev fit.
template <class T>
HWY_INLINE Vec<T> lgamma_near_two(Vec<T> t) {
  if constexpr (sizeof(T) == 4) {
    return t * polynomial(t, 0.422784335, 0.322467018, -0.0673522941, 0.0205816254, -0.00738592088,
                          0.00287886868, -0.00118748481, 0.00057025125, -0.000250562021);
  } else {
    return t * polynomial(t, 0.42278433509846713, 0.3224670334241132, -0.06735230105319563,
                          0.02058080842778338, -0.007385551028935545, 0.002890510330865901,
                          -0.0011927539009983087, 0.0005096695196526673, -0.00022315497746292723,
                          9.945761692157133e-05, -4.4923727564247656e-05, 2.050601970174762e-05,
                          -9.45628851510172e-06, 4.3828545383846665e-06, -1.9743106888421067e-06,
                          9.242852225162277e-07, -5.811277768921246e-07, 2.7475390051909663e-07);
  }
}

/// Stirling's series from 8.5 on. Below that, Γ(x + 1) = x · Γ(x) moves x next to 2, which keeps
/// the digits at the zeros 1 and 2.
template <class T>
HWY_INLINE Vec<T> lgamma_of_positive(Vec<T> x) {
  const Vec<T> n = round(x), t = x - n;
  Vec<T> product = select(n == 0, x * (x + 1), select(n == 1, x, 1));
  for (int k = 2; k < 8; ++k) product = select(n > k, product * (t + k), product);
  const Mask<T> is_large = n > 8;
  const Vec<T> logarithm = log(select(is_large, x, product)), inverse = 1 / x;
  const Vec<T> series =
      inverse * polynomial(inverse * inverse, 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188,
                           -691. / 360360, 1. / 156, -3617. / 122400);
  constexpr double constant = 0.41893853320467274;  // (log 2π - 1) / 2
  return select(is_large, fma(x - 0.5, logarithm - 1, series + constant),
                lgamma_near_two(t) + select(n < 2, -logarithm, logarithm));
}

/// log |Γ(x)|. Negative x is reflected: Γ(x) · Γ(-x) = -π / (x · sin πx).
template <class T>
HWY_INLINE Vec<T> lgamma(Vec<T> x) {
  const Vec<T> of_magnitude = lgamma_of_positive(abs(x));
  if (hn::AllFalse(Tag<T>(), x < 0)) return of_magnitude;
  const Vec<T> sine = sin(abs(x - round(x)) * std::numbers::pi);
  const Vec<T> reflected = -(of_magnitude + log(-x)) - log(sine * std::numbers::inv_pi);
  return select(x < 0, select(x == round(x), infinity<T>, reflected), of_magnitude);
}

/// The asymptotic series at x + 8, and ψ(x) = ψ(x + 1) - 1 / x. Negative x is reflected.
template <class T>
HWY_INLINE Vec<T> digamma(Vec<T> x) {
  const Vec<T> positive = select(x < 0, 1 - x, x), shifted = positive + 8;
  const Vec<T> inverse = 1 / shifted, square = inverse * inverse;
  Vec<T> excess =
      0.5 * inverse + square * polynomial(square, 1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132,
                                          -691. / 32760, 1. / 12, -3617. / 8160);
  for (int k = 7; k > 0; --k) excess = excess + 1 / (positive + k);
  const Vec<T> result = log(shifted) - excess - 1 / positive;
  if (hn::AllFalse(Tag<T>(), x < 0)) return result;
  const Vec<T> reflected = result - std::numbers::pi / tan((x - round(x)) * std::numbers::pi);
  return select(x < 0, select(x == round(x), std::numeric_limits<T>::quiet_NaN(), reflected),
                result);
}

/// The derivative of digamma, in the same way.
template <class T>
HWY_INLINE Vec<T> trigamma(Vec<T> x) {
  constexpr int shift = sizeof(T) == 4 ? 4 : 10;
  const Vec<T> positive = select(x < 0, 1 - x, x);
  const Vec<T> inverse = 1 / (positive + shift), square = inverse * inverse;
  Vec<T> result = inverse + square * fma(inverse,
                                         polynomial(square, 1. / 6, -1. / 30, 1. / 42, -1. / 30,
                                                    5. / 66, -691. / 2730, 7. / 6, -3617. / 510),
                                         0.5);
  for (int k = shift - 1; k >= 0; --k) result = result + 1 / ((positive + k) * (positive + k));
  if (hn::AllFalse(Tag<T>(), x < 0)) return result;
  const Vec<T> pole = std::numbers::pi / sin((x - round(x)) * std::numbers::pi);
  return select(x < 0, pole * pole - result, result);
}

/// The sum of (x + k)⁻ˢ over k = 0, 1, ..., for x ≥ 0 and s > 1, by the Euler-Maclaurin formula.
HWY_NOINLINE inline double hurwitz_zeta(double s, double x) {
  double head = 0;
  for (int k = 0; k < 64 && x < s + 12; ++k, ++x) head += std::pow(x, -s);
  constexpr double bernoulli_numbers[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                          5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
  double tail = 1 / (s - 1) + 0.5 / x, factor = s / (2 * x * x), k = 2;
  for (const double number : bernoulli_numbers) {
    tail += number * factor;
    factor *= (s + k - 1) * (s + k) / ((k + 1) * (k + 2) * x * x);
    k += 2;
  }
  return head + tail * std::pow(x, 1 - s);
}

/// Derivative number `order` of digamma, from 1 on.
HWY_NOINLINE inline double polygamma(double x, double order) {
  const double s = order + 1, sign = std::pow(-1.0, s);
  // The negative terms of the sum are those of two other sums, mirrored.
  const double whole = std::floor(x);
  const double zeta = x < 0 ? hurwitz_zeta(s, x - whole) +
                                  sign * (hurwitz_zeta(s, whole + 1 - x) - hurwitz_zeta(s, 1 - x))
                            : hurwitz_zeta(s, x);
  return sign * std::tgamma(s) * zeta;
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
