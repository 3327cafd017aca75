#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/print.hpp>

#include <functional>

#include "cpu/elementwise/map.hpp"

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
MapKernel comparison_kernel(Comparison function) {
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
    if (a == b) return comparison_kernel<T, T>(function);
    return size_of(a) == 1 ? comparison_kernel<uint8_t, T>(function)
                           : comparison_kernel<T, uint8_t>(function);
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
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {

using namespace cpu;

Tensor map(Comparison function, const Tensor& a, const Tensor& b) {
  if (size_of(a.dtype()) != 1 && size_of(b.dtype()) != 1) require_same_dtype("compare", a, b);
  const MapKernel kernel = HWY_DYNAMIC_DISPATCH(find_comparison)(function, a.dtype(), b.dtype());
  return map_rows("compare", kernel, DType::boolean, 1, {&a, &b});
}

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  if (condition.dtype() != DType::boolean) {
    fail("where", "the condition must be bool, not {}", condition.dtype());
  }
  require_same_dtype("where", if_true, if_false);
  const MapKernel kernel = HWY_DYNAMIC_DISPATCH(find_where)(if_true.dtype());
  return map_rows("where", kernel, if_true.dtype(), 1, {&condition, &if_true, &if_false});
}

}  // namespace tapegrad::kernels
#endif
