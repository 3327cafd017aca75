// Vector functions that are right for every input. Highway's hold over a stated range only.
#if defined(TAPEGRAD_CPU_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_MATH_INL
#undef TAPEGRAD_CPU_MATH_INL
#else
#define TAPEGRAD_CPU_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <numbers>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// A scalar function on each lane, where no vector form is accurate.
template <class T, class Function>
HWY_INLINE Vec<T> each_lane(Vec<T> x, Function function) {
  T values[lanes<T>];
  store(x, values);
  for (T& value : values) value = function(value);
  return load(values);
}

template <class T, class Function>
HWY_INLINE Vec<T> each_lane(Vec<T> a, Vec<T> b, Function function) {
  T seconds[lanes<T>];
  store(b, seconds);
  return each_lane(a, [&, next = seconds](T first) mutable { return function(first, *next++); });
}

template <class T>
HWY_INLINE Vec<T> copysign(Vec<T> magnitude, Vec<T> sign) {
  return hn::CopySign(magnitude.raw, sign.raw);
}

/// From here on, every T is a whole number.
template <class T>
constexpr T all_whole = 1 / std::numeric_limits<T>::epsilon();

/// Halves go to the even neighbour. Highway's scalar Round takes 0.49999997 to 1.
template <class T>
HWY_INLINE Vec<T> round(Vec<T> x) {
  return select(abs(x) < all_whole<T>, copysign(abs(x) + all_whole<T> - all_whole<T>, x), x);
}

template <class T>
HWY_INLINE Vec<T> floor(Vec<T> x) {
  return copysign<T>(hn::Floor(x.raw), x);
}

/// Exact, and with the sign of b, like Python's `%`.
template <class T>
HWY_INLINE Vec<T> remainder(Vec<T> a, Vec<T> b) {
  // The quotient may round up to a whole number, which the last line makes up for.
  const Vec<T> quotient = floor(a / b);
  Vec<T> rest = fma(-quotient, b, a);
  const Mask<T> is_exact = hn::And(abs(quotient) < all_whole<T>, abs(b) < infinity<T>);
  if (!HWY_NATIVE_FMA || !hn::AllTrue(Tag<T>(), is_exact))
    rest = each_lane(a, b, [](T x, T y) { return std::fmod(x, y); });
  return select(rest == 0, copysign(rest, a), select(hn::Xor(rest < 0, b < 0), rest + b, rest));
}

/// c0 + c1·x + c2·x² + ...
template <class T, class... Rest>
HWY_INLINE Vec<T> polynomial(Vec<T> x, Like<T> c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return c0;
  } else {
    return fma(polynomial(x, rest...), x, c0);
  }
}

/// `x` held to where exp has just overflowed or underflowed. NaN counts as low.
template <class T>
HWY_INLINE Vec<T> clamp_exponent(Vec<T> x) {
  const Vec<T> low = sizeof(T) == 4 ? -105 : -750;
  const Vec<T> high = sizeof(T) == 4 ? 89 : 710;
  return select(x > high, high, select(x > low, x, low));
}

HWY_INLINE Vec<double> exp(Vec<double> x) {
  return select(is_nan(x), x, hn::Exp(Tag<double>(), clamp_exponent(x).raw));
}

/// 2ⁿ · exp(r), where x = n · log 2 + r. It is most of softmax and the activations, so it is lean.
HWY_INLINE Vec<float> exp(Vec<float> given) {
  // Results that underflow are not computed, as some processors would take long over them.
  const Mask<float> vanishes = given < -104;
  const Vec<float> x = select(vanishes, 0, select(given > 89, 89, given));
  // This sum rounds to n, and leaves n and two exponent biases in its lowest bits.
  constexpr float rounder = 0x1.8p23F + 254;
  const Vec<float> rounded = fma(x, std::numbers::log2e, rounder), n = rounded - rounder;
  constexpr double coarse_ln2 = 0x1.63p-1;  // few digits, so that its product is exact
  const Vec<float> r = fma(n, coarse_ln2 - std::numbers::ln2, fma(n, -coarse_ln2, x));
  // A least-squares fit for |r| up to log 2 / 2.
  const Vec<float> small =
      polynomial(r, 1, 1, 0.499999885, 0.166665179, 0.0416695443, 0.00836898723, 0.00137511503);
  // 2ⁿ in two factors, since it may itself be out of range.
  const auto bits = hn::BitCast(Tag<uint32_t>(), rounded.raw);
  const auto first = hn::ShiftLeft<23>(hn::ShiftRight<1>(bits));
  const auto second = hn::Sub(hn::ShiftLeft<23>(bits), first);
  return select(vanishes, 0,
                small * hn::BitCast(Tag<float>(), first) * hn::BitCast(Tag<float>(), second));
}

/// 2ˣ for |x| up to 126. That is quicker than `exp`.
HWY_INLINE Vec<float> exp2_in_range(Vec<float> x) {
  constexpr float rounder =
      0x1.8p23F + 127;  // leaves the whole part and its bias in the lowest bits
  const Vec<float> rounded = x + rounder;
  const auto power_of_two = hn::ShiftLeft<23>(hn::BitCast(Tag<uint32_t>(), rounded.raw));
  // A minimax fit of 2ʳ for |r| up to 1/2.
  const Vec<float> rest = polynomial(x - (rounded - rounder), 1, 0.693146978, 0.240222421,
                                     0.0555073375, 0.00967151287, 0.00132647239);
  return rest * hn::BitCast(Tag<float>(), power_of_two);
}

template <class T>
HWY_INLINE Vec<T> expm1(Vec<T> x) {
  return select(is_nan(x), x, hn::Expm1(Tag<T>(), clamp_exponent(x).raw));
}

template <class T>
HWY_INLINE Vec<T> log(Vec<T> x) {
  const Vec<T> outside =
      select(x == 0, -infinity<T>, select(x < 0, std::numeric_limits<T>::quiet_NaN(), x));
  return select(hn::And(x > 0, x < infinity<T>), Vec<T>(hn::Log(Tag<T>(), x.raw)), outside);
}

template <class T>
HWY_INLINE Vec<T> log1p(Vec<T> x) {
  // x / (y - 1) undoes the rounding of the sum.
  const Vec<T> y = 1 + x;
  return select(hn::Or(y == 1, x == infinity<T>), x, log(y) * (x / (y - 1)));
}

/// n + log2(m), where x = 2ⁿ · m and m is near 1, so that it is exact at powers of two.
template <class T>
HWY_INLINE Vec<T> log2(Vec<T> x) {
  using Limits = std::numeric_limits<T>;
  constexpr int fraction_bits = Limits::digits - 1;
  const auto bits_of = [](Vec<T> v) { return hn::BitCast(Tag<hwy::MakeUnsigned<T>>(), v.raw); };
  const Mask<T> is_subnormal = x < Limits::min();
  const auto bits = bits_of(select(is_subnormal, x * all_whole<T>, x));
  const auto biased_n = hn::ShiftRight<fraction_bits>(
      hn::Add(bits, hn::Sub(bits_of(1), bits_of(std::numbers::sqrt2 / 2))));
  const Vec<T> m = hn::BitCast(
      Tag<T>(), hn::Add(hn::Sub(bits, hn::ShiftLeft<fraction_bits>(biased_n)), bits_of(1)));
  const Vec<T> n = Vec<T>(hn::BitCast(Tag<T>(), hn::Or(biased_n, bits_of(all_whole<T>)))) -
                   (all_whole<T> + (Limits::max_exponent - 1));
  return fma(log(select(hn::And(x > 0, x < infinity<T>), m, x)), std::numbers::log2e,
             select(is_subnormal, n - fraction_bits, n));
}

/// log1p for x from 0 to 1, by a minimax fit.
HWY_INLINE Vec<float> log1p_of_fraction(Vec<float> x) {
  const Vec<float> tail =
      polynomial(x, -0.499999328, 0.333305113, -0.249585872, 0.196953995, -0.153553931, 0.106805498,
                 -0.0576643847, 0.0202045518, -0.00331846488);
  return fma(x * x, tail, x);
}
HWY_INLINE Vec<double> log1p_of_fraction(Vec<double> x) { return log1p(x); }

HWY_INLINE Vec<double> pow(Vec<double> base, Vec<double> exponent) {
  return each_lane(base, exponent, [](double x, double y) { return std::pow(x, y); });
}

/// exp(x) to 3e-10, which is enough to round it to a float.
HWY_INLINE Vec<double> exp_for_float(Vec<double> given) {
  const Vec<double> x = select(given > 100, 100, select(given < -110, -110, given));
  constexpr double rounder = 0x1.8p52 + 1023;  // leaves n and its bias in the lowest bits
  const Vec<double> rounded = fma(x, std::numbers::log2e, rounder);
  const Vec<double> r = fma(rounded - rounder, -std::numbers::ln2, x);
  const auto power_of_two = hn::ShiftLeft<52>(hn::BitCast(Tag<uint64_t>(), rounded.raw));
  return polynomial(r, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320) *
         hn::BitCast(Tag<double>(), power_of_two);
}

/// exp(exponent · log |base|), through f64 because exp magnifies the rounding of its argument.
HWY_INLINE Vec<float> magnitude_of_power(Vec<float> base, Vec<float> exponent) {
  float bases[lanes<float>], exponents[lanes<float>];
  double wide[lanes<float>];
  store(abs(base), bases);
  store(exponent, exponents);
  const hn::Rebind<float, Tag<double>> half;
  for (int64_t i = 0; i < lanes<float>; i += lanes<double>) {
    const Vec<double> x = hn::PromoteTo(Tag<double>(), hn::LoadU(half, bases + i));
    const Vec<double> y = hn::PromoteTo(Tag<double>(), hn::LoadU(half, exponents + i));
    store(exp_for_float(y * log(x)), wide + i);
  }
  for (int64_t i = 0; i < lanes<float>; ++i) bases[i] = static_cast<float>(wide[i]);
  return load(bases);
}

/// With the special cases of std::pow.
HWY_INLINE Vec<float> pow(Vec<float> base, Vec<float> exponent) {
  const auto is_whole = [](Vec<float> x) { return x == hn::Floor(x.raw); };
  const Vec<float> magnitude = magnitude_of_power(base, exponent);
  const Vec<float> of_whole =
      select(is_whole(exponent * 0.5), magnitude, hn::CopySign(magnitude.raw, base.raw));
  const Vec<float> of_fraction = select(hn::And((base < 0), (base > -infinity<float>)),
                                        std::numeric_limits<float>::quiet_NaN(), magnitude);
  const Mask<float> is_one = hn::Or(hn::Or(exponent == 0, base == 1),
                                    hn::And(base == -1, abs(exponent) == infinity<float>));
  return select(is_one, 1, select(is_whole(exponent), of_whole, of_fraction));
}

HWY_INLINE Vec<double> tanh(Vec<double> x) {
  return select(is_nan(x), x, hn::Tanh(Tag<double>(), select(is_nan(x), 0, x).raw));
}

/// Near zero, where the quotient would cancel, by a minimax fit.
HWY_INLINE Vec<float> tanh(Vec<float> x) {
  const Vec<float> size = abs(x), square = x * x;
  const Vec<float> tail =
      polynomial(square, -0.333332839, 0.133314913, -0.0537434974, 0.0206505849, -0.00571704234);
  const Vec<float> power = exp2_in_range(select(size > 10, 10, size) * (2 * std::numbers::log2e));
  const Vec<float> magnitude =
      select(size >= 0.625, 1 - 2 / (power + 1), fma(size * square, tail, size));
  return hn::CopySign(magnitude.raw, x.raw);
}

template <class T>
HWY_INLINE Vec<T> sigmoid(Vec<T> x) {
  return 1 / (1 + exp(-x));
}

/// erfc(|x|) to rounding, given exp(-x²): a Chebyshev fit of what that factor leaves.
HWY_INLINE Vec<double> erfc_of_magnitude(Vec<double> x, Vec<double> gaussian) {
  const Vec<double> t = 3 / (3 + abs(x));
  return gaussian * t *
         polynomial(fma(t, 2, -1), 0.3580023023627799, 0.2944648177232946, 0.19674278570136688,
                    0.1034890873001846, 0.03984258709579048, 0.008942411541641724,
                    -0.0004041388764543567, -0.0010113540025962042, -0.00018276988771467035,
                    9.225929947746642e-05, 3.58537567553082e-05, -1.0132799858393907e-05,
                    -5.823189540258242e-06, 1.5832785981908185e-06, 9.20831815363962e-07,
                    -3.332187876352999e-07, -1.342235623905395e-07, 7.781268353141113e-08,
                    1.3397296311787316e-08, -1.634210590555776e-08, 8.324409222917514e-10,
                    2.1530107199808984e-09, -5.465161826892898e-10);
}

/// erfc(|x|) to within 1.5e-7 (Abramowitz and Stegun, 7.1.26), given exp(-x²).
HWY_INLINE Vec<float> erfc_of_magnitude(Vec<float> x, Vec<float> gaussian) {
  const Vec<float> t = 1 / fma(abs(x), 0.3275911, 1);
  return gaussian * t *
         polynomial(t, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429);
}

/// exp(-x² / 2) to within the rounding of x², or 0 below 2⁻¹¹⁰.
HWY_INLINE Vec<float> gaussian_of(Vec<float> x) {
  const Vec<float> exponent = x * x * (-std::numbers::log2e / 2);
  return select(exponent < -110, 0, exp2_in_range(exponent));
}

HWY_INLINE Vec<double> gaussian_of(Vec<double> x) { return exp(x * x * -0.5); }

/// Near zero, where 1 - erfc would cancel, by its Taylor series.
template <class T>
HWY_INLINE Vec<T> erf(Vec<T> x) {
  const Vec<T> square = x * x;
  const Vec<T> tail =
      sizeof(T) == 4 ? Vec<T>(0)
                     : polynomial(square, -1. / 75600, 1. / 685440, -1. / 6894720, 1. / 76204800,
                                  -1. / 918086400, 1. / 11975040000, -1. / 168129561600);
  const Vec<T> series =
      polynomial(square, 1, -1. / 3, 1. / 10, -1. / 42, 1. / 216, -1. / 1320, 1. / 9360, tail);
  const Vec<T> magnitude = 1 - erfc_of_magnitude(x, gaussian_of(x * std::numbers::sqrt2));
  return select(abs(x) < 0.6, std::numbers::inv_sqrtpi * 2 * x * series,
                hn::CopySign(magnitude.raw, x.raw));
}

/// The standard normal distribution's density, and the probability that lies below x.
template <class T>
struct Normal {
  HWY_INLINE explicit Normal(Vec<T> x) {
    const Vec<T> gaussian = gaussian_of(x);
    density = gaussian * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    const Vec<T> tail = 0.5 * erfc_of_magnitude(x * (std::numbers::sqrt2 / 2), gaussian);
    below = select(x < 0, tail, 1 - tail);
  }
  Vec<T> density, below;
};

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
