#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/print.hpp>

#include "cpu/map.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/compare.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Plain loops, which the compiler vectorises for each instruction set. Bools are read as bytes.
using kernels::Comparison;

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class T, Comparison function>
void compare_row(const void* const* inputs, void* output, int64_t count) {
  const T* HWY_RESTRICT a = static_cast<const T*>(inputs[0]);
  const T* HWY_RESTRICT b = static_cast<const T*>(inputs[1]);
  auto* HWY_RESTRICT out = static_cast<uint8_t*>(output);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (function == Comparison::equal) out[i] = a[i] == b[i];
    if constexpr (function == Comparison::not_equal) out[i] = a[i] != b[i];
    if constexpr (function == Comparison::less) out[i] = a[i] < b[i];
    if constexpr (function == Comparison::less_equal) out[i] = a[i] <= b[i];
    if constexpr (function == Comparison::both) out[i] = int{a[i] != 0} & int{b[i] != 0};
    if constexpr (function == Comparison::either) out[i] = int{a[i] != 0} | int{b[i] != 0};
  }
}

template <class T>
void where_row(const void* const* inputs, void* output, int64_t count) {
  const auto* HWY_RESTRICT condition = static_cast<const uint8_t*>(inputs[0]);
  const T* HWY_RESTRICT if_true = static_cast<const T*>(inputs[1]);
  const T* HWY_RESTRICT if_false = static_cast<const T*>(inputs[2]);
  T* HWY_RESTRICT out = static_cast<T*>(output);
  for (int64_t i = 0; i < count; ++i) {
    const T yes = if_true[i], no = if_false[i];
    out[i] = condition[i] != 0 ? yes : no;
  }
}

RowKernel find_comparison(Comparison function, DType dtype) {
  return with_element_type(dtype, [function]<class Element>() {
    using T = Stored<Element>;
    using enum Comparison;
    constexpr std::array<RowKernel, 6> rows{compare_row<T, equal>, compare_row<T, not_equal>,
                                            compare_row<T, less>,  compare_row<T, less_equal>,
                                            compare_row<T, both>,  compare_row<T, either>};
    return rows.at(static_cast<size_t>(function));
  });
}

RowKernel find_where(DType dtype) {
  return with_element_type(dtype, []<class T>() -> RowKernel { return where_row<Stored<T>>; });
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
  require_same_dtype("compare", a, b);
  const RowKernel kernel = HWY_DYNAMIC_DISPATCH(find_comparison)(function, a.dtype());
  return map_rows("compare", kernel, DType::boolean, 1, {&a, &b});
}

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  if (condition.dtype() != DType::boolean) {
    fail("where", "the condition must be bool, not {}", condition.dtype());
  }
  require_same_dtype("where", if_true, if_false);
  const RowKernel kernel = HWY_DYNAMIC_DISPATCH(find_where)(if_true.dtype());
  return map_rows("where", kernel, if_true.dtype(), 1, {&condition, &if_true, &if_false});
}

}  // namespace tapegrad::kernels
#endif
