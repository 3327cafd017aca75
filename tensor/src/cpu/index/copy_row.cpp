#include "cpu/index/copy_row.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/index/copy_row.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// For a shorter row, calling memcpy or memset costs more than it saves.
constexpr int64_t long_row = 512;

template <class T>
HWY_INLINE void repeat(T value, T* to, int64_t count) {
  if constexpr (std::is_floating_point_v<T>) {
    if (count <= long_row || value != 0 || std::signbit(value))
      return for_each_vector<T>(count, [&](auto at) { at.store(value, to); });
  } else if (count <= long_row || value != 0) {
    return static_cast<void>(std::fill_n(to, count, value));
  }
  std::memset(to, 0, count * sizeof(T));
}

template <class T>
HWY_INLINE void copy_packed(const T* from, T* to, int64_t count) {
  if constexpr (std::is_floating_point_v<T>) {
    if (count <= long_row)
      return for_each_vector<T>(count, [&](auto at) { at.store(at.load(from), to); });
  }
  std::memcpy(to, from, count * sizeof(T));
}

template <class From, class To>
void copy_rows(Rows<const void> source, Rows<void> target, int64_t rows, int64_t count) {
  // Bools are read as bytes, which the compiler will vectorise.
  using Read = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  const int64_t from_step = source.step, to_step = target.step;
  for (int64_t row = 0; row < rows; ++row) {
    const Read* HWY_RESTRICT from = source.at<const Read>(row);
    To* HWY_RESTRICT to = target.at<To>(row);
    // Steps that the compiler knows, it can take in vectors.
    if (to_step == 1 && from_step == -1) {
      for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[-i]);
    } else if (std::is_same_v<From, To> && to_step == 1 && from_step == 2) {
      for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[2 * i]);
    } else if (to_step != 1 || from_step > 1 || from_step < 0) {
      for (int64_t i = 0; i < count; ++i) to[i * to_step] = convert<To>(from[i * from_step]);
    } else if (from_step == 0) {
      repeat(convert<To>(*from), to, count);
    } else if constexpr (std::is_same_v<From, To>) {
      copy_packed(source.at<const To>(row), to, count);
    } else {
      for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
    }
  }
}

RowCopier find_row_copier(DType from, DType to) {
  return with_element_type(from, [to]<class From>() {
    return with_element_type(to, []<class To>() -> RowCopier { return copy_rows<From, To>; });
  });
}

void transpose_any(DType dtype, const void* from, int64_t from_stride, void* to, int64_t to_stride,
                   int64_t rows, int64_t columns) {
  with_floating_type(dtype, [&]<class T>() {
    transpose(static_cast<const T*>(from), from_stride, static_cast<T*>(to), to_stride, rows,
              columns);
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(find_row_copier);
HWY_EXPORT(transpose_any);

RowCopier row_copier(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(find_row_copier)(from, to);
}

void transpose_matrix(DType dtype, const void* from, int64_t from_stride, void* to,
                      int64_t to_stride, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_any)(dtype, from, from_stride, to, to_stride, rows, columns);
}

}  // namespace tapegrad::cpu
#endif
