// The innermost loop of matrix products and convolutions: a sum of outer products, in registers.
#if defined(TAPEGRAD_CPU_REGISTER_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_REGISTER_TILE_INL
#undef TAPEGRAD_CPU_REGISTER_TILE_INL
#else
#define TAPEGRAD_CPU_REGISTER_TILE_INL
#endif

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// `rows` x `vectors` sums, which start at 0. They stay in registers only if every loop over them
/// is unrolled and every callback inlined, so use this in a function marked HWY_FLATTEN.
template <class T, int rows, int vectors>
class RegisterTile {
 public:
  HWY_INLINE RegisterTile() {
    for_each([](Vec<T>& sum, int /*row*/, int /*vector*/) HWY_ATTR { sum = 0; });
  }

  /// Adds the number `left(r)` times the vector `right(v)` to each sum.
  template <class Left, class Right>
  HWY_INLINE void add_outer_product(const Left& left, const Right& right) {
    Vec<T> loaded[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) loaded[v] = right(v);
#pragma GCC unroll 14
    for (int r = 0; r < rows; ++r) {
      const Vec<T> factor = left(r);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums_[r][v] = fma(factor, loaded[v], sums_[r][v]);
    }
  }

  /// Calls `body(sum, r, v)` on each.
  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 28
    for (int i = 0; i < rows * vectors; ++i)
      body(sums_[i / vectors][i % vectors], i / vectors, i % vectors);
  }

 private:
  Vec<T> sums_[rows][vectors];
};

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
