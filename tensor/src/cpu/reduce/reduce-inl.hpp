// Reductions of packed rows, for kernels that need one along the way.
#if defined(TAPEGRAD_CPU_REDUCE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_REDUCE_INL
#undef TAPEGRAD_CPU_REDUCE_INL
#else
#define TAPEGRAD_CPU_REDUCE_INL
#endif

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

// A fold starts from `identity`, takes in vectors with `add`, and merges running results.
template <class T>
struct Sum {
  static constexpr T identity = 0;
  static HWY_INLINE Vec<T> add(Vec<T> total, Vec<T> x) { return total + x; }
  static HWY_INLINE Vec<T> merge(Vec<T> a, Vec<T> b) { return a + b; }
  static HWY_INLINE T merge_lanes(Vec<T> x) { return sum_of_lanes(x); }
};

template <class T>
struct SumOfSquares : Sum<T> {
  static HWY_INLINE Vec<T> add(Vec<T> total, Vec<T> x) { return fma(x, x, total); }
};

template <class T>
struct Max {
  static constexpr T identity = -infinity<T>;
  static HWY_INLINE Vec<T> add(Vec<T> most, Vec<T> x) { return maximum(x, most); }
  static HWY_INLINE Vec<T> merge(Vec<T> a, Vec<T> b) { return add(a, b); }
  static HWY_INLINE T merge_lanes(Vec<T> x) { return max_of_lanes(x); }
};

/// Quicker, but it may overlook a NaN.
template <class T>
struct MaxOfNumbers : Max<T> {
  static HWY_INLINE Vec<T> add(Vec<T> most, Vec<T> x) { return hn::Max(x.raw, most.raw); }
  static HWY_INLINE Vec<T> merge(Vec<T> a, Vec<T> b) { return add(a, b); }
};

template <class T>
struct Min {
  static constexpr T identity = infinity<T>;
  static HWY_INLINE Vec<T> add(Vec<T> least, Vec<T> x) { return minimum(x, least); }
  static HWY_INLINE Vec<T> merge(Vec<T> a, Vec<T> b) { return add(a, b); }
  static HWY_INLINE T merge_lanes(Vec<T> x) { return -max_of_lanes(-x); }
};

/// Folds the vectors `term(position)` over `count` elements, four at a time to hide latency.
template <template <class> class Fold, class T, class Term>
HWY_INLINE HWY_FLATTEN T fold(int64_t count, const Term& term) {
  using F = Fold<T>;
  constexpr int64_t n = lanes<T>;
  Vec<T> a = F::identity;
  int64_t i = 0;
  if (count >= 4 * n) {
    Vec<T> b = a, c = a, d = a;
    for (; i + 4 * n <= count; i += 4 * n) {
      a = F::add(a, term(Position<T, false>{i, n}));
      b = F::add(b, term(Position<T, false>{i + n, n}));
      c = F::add(c, term(Position<T, false>{i + 2 * n, n}));
      d = F::add(d, term(Position<T, false>{i + 3 * n, n}));
    }
    a = F::merge(F::merge(a, b), F::merge(c, d));
  }
  for (; i + n <= count; i += n) a = F::add(a, term(Position<T, false>{i, n}));
  if (i < count) {
    const Position<T, true> last{i, count - i};
    a = F::add(a, last.padded(term(last), F::identity));
  }
  return F::merge_lanes(a);
}

template <template <class> class Fold, class T>
HWY_INLINE T fold_row(const T* row, int64_t count) {
  return fold<Fold, T>(count, [row](auto at) { return at.load(row); });
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
