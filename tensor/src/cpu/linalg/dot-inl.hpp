#if defined(TAPEGRAD_CPU_DOT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_DOT_INL
#undef TAPEGRAD_CPU_DOT_INL
#else
#define TAPEGRAD_CPU_DOT_INL
#endif

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE HWY_FLATTEN T dot_vectors(const T* a, const T* b, int64_t count) {
  Vec<T> total = 0;
  for_each_vector<T>(count, [&](auto at) { total = fma(at.load(a), at.load(b), total); });
  return sum_of_lanes(total);
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
