#include <functional>

#include "cpu/elementwise/functions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/compare.cpp"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Comparison;

// Bools are read as bytes, which the compiler will vectorise.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class A, class B, class Formula>
MapKernel comparing(Formula /*formula*/) {
  return map_elements<Formula, uint8_t, A, B>;
}

template <class A, class B>
MapKernel comparison_of(Comparison function) {
  switch (function) {
    case Comparison::equal: return comparing<A, B>(std::equal_to());
    case Comparison::not_equal: return comparing<A, B>(std::not_equal_to());
    case Comparison::less: return comparing<A, B>(std::less());
    case Comparison::less_equal: return comparing<A, B>(std::less_equal());
    case Comparison::both:
      return comparing<A, B>([](A a, B b) { return int{a != 0} & int{b != 0}; });
    case Comparison::either:
      return comparing<A, B>([](A a, B b) { return int{a != 0} | int{b != 0}; });
  }
  return nullptr;
}

MapKernel find_comparison(Comparison function, DType a, DType b) {
  return with_element_type(size_of(a) == 1 ? b : a, [=]<class Wider>() {
    using T = Stored<Wider>;
    if (a == b) return comparison_of<T, T>(function);
    return size_of(a) == 1 ? comparison_of<uint8_t, T>(function)
                           : comparison_of<T, uint8_t>(function);
  });
}

MapKernel find_where(DType dtype) {
  return with_element_type(dtype, []<class Element>() -> MapKernel {
    using T = Stored<Element>;
    const auto choose = [](uint8_t condition, T yes, T no) { return condition != 0 ? yes : no; };
    return map_elements<decltype(choose), T, uint8_t, T, T>;
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(find_comparison);
HWY_EXPORT(find_where);

MapKernel comparison_kernel(kernels::Comparison function, DType a, DType b) {
  return HWY_DYNAMIC_DISPATCH(find_comparison)(function, a, b);
}
MapKernel where_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_where)(dtype); }

}  // namespace tapegrad::cpu
#endif
