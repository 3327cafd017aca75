#include "cpu/elementwise/sum_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/sum_tile.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_FLATTEN void sum_tile_as(T* tile, int64_t rows, int64_t count, Rows<void> sums) {
  if (sums.row_stride == 0 && rows > 1) {
    for_each_vector<T>(count, [&](auto at) {
      Vec<T> total = at.load(tile);
      for (int64_t row = 1; row < rows; ++row) total = total + at.load(tile + row * count);
      at.store(total, tile);
    });
    rows = 1;
  }
  for (int64_t row = 0; row < rows; ++row, tile += count) {
    double* HWY_RESTRICT to = sums.at<double>(row);
    if (sums.step != 0) {
      for (int64_t i = 0; i < count; ++i) to[i] += tile[i];
      continue;
    }
    Vec<T> total = 0;
    for_each_vector<T>(count, [&](auto at) { total = total + at.load(tile); });
    *to += sum_of_lanes(total);
  }
}

void sum_any_tile(DType dtype, void* tile, int64_t rows, int64_t count, Rows<void> sums) {
  with_floating_type(dtype,
                     [&]<class T>() { sum_tile_as(static_cast<T*>(tile), rows, count, sums); });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(sum_any_tile);

void sum_tile(DType dtype, void* tile, int64_t rows, int64_t count, Rows<void> sums) {
  HWY_DYNAMIC_DISPATCH(sum_any_tile)(dtype, tile, rows, count, sums);
}

}  // namespace tapegrad::cpu
#endif
