// Transposition in registers.
#if defined(TAPEGRAD_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_TRANSPOSE_INL
#undef TAPEGRAD_CPU_TRANSPOSE_INL
#else
#define TAPEGRAD_CPU_TRANSPOSE_INL
#endif

#include <algorithm>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// Splitting pairs of rows into even and odd lanes moves one bit of the column number into the
/// row number, so log2(lanes) rounds of it transpose a square.
template <class T>
HWY_INLINE void transpose_square([[maybe_unused]] Vec<T> (&rows)[lanes<T>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int n = lanes<T>;
#pragma GCC unroll 4
  for (int done = 1; done < n; done *= 2) {
    Vec<T> next[n];
#pragma GCC unroll 8
    for (int i = 0; i < n; i += 2) {
      next[i / 2] = hn::ConcatEven(Tag<T>(), rows[i + 1].raw, rows[i].raw);
      next[(n + i) / 2] = hn::ConcatOdd(Tag<T>(), rows[i + 1].raw, rows[i].raw);
    }
#pragma GCC unroll 16
    for (int i = 0; i < n; ++i) rows[i] = next[i];
  }
#endif
}

/// to[column][row] = from[row][column]. Strides are between rows.
template <class T>
void transpose(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t rows,
               int64_t columns) {
  constexpr int n = lanes<T>;
  for (int64_t row = 0; row < rows; row += n) {
    for (int64_t column = 0; column < columns; column += n) {
      const T* in = from + row * from_stride + column;
      T* out = to + column * to_stride + row;
      const int64_t height = std::min<int64_t>(n, rows - row);
      const int64_t width = std::min<int64_t>(n, columns - column);
      Vec<T> square[n];
      if (height == n && width == n) {
#pragma GCC unroll 16
        for (int i = 0; i < n; ++i) square[i] = load(in + i * from_stride);
        transpose_square(square);
#pragma GCC unroll 16
        for (int i = 0; i < n; ++i) store(square[i], out + i * to_stride);
      } else {
#pragma GCC unroll 16
        for (int i = 0; i < n; ++i)
          square[i] = i < height ? load_first(width, in + i * from_stride) : Vec<T>(0);
        transpose_square(square);
#pragma GCC unroll 16
        for (int i = 0; i < n; ++i) {
          if (i < width) store_first(height, square[i], out + i * to_stride);
        }
      }
    }
  }
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
