// The innermost loops of a matrix product: a tile of the result, held in registers.
#if defined(TAPEGRAD_CPU_GEMM_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_GEMM_TILE_INL
#undef TAPEGRAD_CPU_GEMM_TILE_INL
#else
#define TAPEGRAD_CPU_GEMM_TILE_INL
#endif

#include <array>
#include <utility>

#include "cpu/gemm.hpp"
#include "cpu/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

// 6 x 4 sums fill most of 32 registers, and 6 x 2 most of 16.
constexpr int tile_rows = 6;
constexpr int tile_vectors = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SCALAR ? 2 : 4;
template <class T>
constexpr int64_t tile_columns = tile_vectors* lanes<T>;

/// Without masked loads, the rows of b must be padded to whole vectors.
constexpr bool tiles_read_whole_vectors = !TAPEGRAD_HAS_MASKED_ACCESS;

/// Adds a bias and the former value to a vector of sums, and stores its first `count` lanes.
template <class T>
HWY_INLINE void finish(Vec<T> sum, const T* bias, bool accumulate, int64_t count, T* out) {
  if (count >= lanes<T>) {
    if (accumulate) sum = sum + load(out);
    if (bias != nullptr) sum = sum + load(bias);
    store(sum, out);
  } else {
    if (accumulate) sum = sum + load_first(count, out);
    if (bias != nullptr) sum = sum + load_first(count, bias);
    store_first(count, sum, out);
  }
}

/// Each element of a multiplies a row of b, which must be packed.
template <class T, int rows, int vectors, bool masked>
void multiply_tile(const Product<T>& tile) {
  Vec<T> sums[rows][vectors];
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] = 0;
  const int64_t last_lanes = tile.c.columns - (vectors - 1) * lanes<T>;
  const T* a = tile.a.data;
  const T* b = tile.b.data;
  for (int64_t k = tile.a.columns; k > 0; --k, a += tile.a.column_stride, b += tile.b.row_stride) {
    Vec<T> b_row[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      const bool is_whole = v + 1 < vectors || !masked;
      b_row[v] = is_whole ? load(b + v * lanes<T>) : load_first(last_lanes, b + v * lanes<T>);
    }
#pragma GCC unroll 6
    for (int r = 0; r < rows; ++r) {
      const Vec<T> factor = a[r * tile.a.row_stride];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums[r][v] = fma(factor, b_row[v], sums[r][v]);
    }
  }
  // Copies that the stores cannot alias.
  T* const c = tile.c.data;
  const T* const bias = tile.bias;
  const int64_t stride = tile.c.row_stride;
  const bool accumulate = tile.accumulate;
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    const int r = i / vectors, v = i % vectors;
    finish(sums[r][v], bias != nullptr ? bias + v * lanes<T> : nullptr, accumulate,
           v + 1 < vectors ? lanes<T> : last_lanes, c + r * stride + v * lanes<T>);
  }
}

constexpr int dot_tile_rows = tile_vectors;
constexpr int dot_tile_columns = 4;

/// Each result is the dot product of a packed row of a and a packed column of b.
template <class T, int rows, int columns>
void dot_tile(const Product<T>& p) {
  Vec<T> sums[rows][columns];
#pragma GCC unroll 16
  for (int i = 0; i < rows * columns; ++i) sums[i / columns][i % columns] = 0;
  for_each_vector<T>(p.a.columns, [&](auto at) {
#pragma GCC unroll 16
    for (int i = 0; i < rows * columns; ++i) {
      const int r = i / columns, c = i % columns;
      sums[r][c] = fma(at.load(p.a.at(r, 0)), at.load(p.b.at(0, c)), sums[r][c]);
    }
  });
#pragma GCC unroll 16
  for (int i = 0; i < rows * columns; ++i) {
    const int r = i / columns, c = i % columns;
    T& out = *p.c.at(r, c);
    out = sum_of_lanes(sums[r][c]) + (p.accumulate ? out : 0) + (p.bias != nullptr ? p.bias[c] : 0);
  }
}

template <class T>
using TileKernel = void (*)(const Product<T>&);

/// Kernels for every size of tile, at [(rows - 1) * widest + width - 1].
template <class T, bool masked, int... i>
constexpr std::array<TileKernel<T>, sizeof...(i)> list_multiply_tiles(
    std::integer_sequence<int, i...> /*all*/) {
  return {multiply_tile<T, i / tile_vectors + 1, i % tile_vectors + 1, masked>...};
}
template <class T, int... i>
constexpr std::array<TileKernel<T>, sizeof...(i)> list_dot_tiles(
    std::integer_sequence<int, i...> /*all*/) {
  return {dot_tile<T, i / dot_tile_columns + 1, i % dot_tile_columns + 1>...};
}
template <class T, bool masked>
constexpr auto multiply_tiles = list_multiply_tiles<T, masked && !tiles_read_whole_vectors>(
    std::make_integer_sequence<int, tile_rows * tile_vectors>());
template <class T>
constexpr auto dot_tiles =
    list_dot_tiles<T>(std::make_integer_sequence<int, dot_tile_rows * dot_tile_columns>());

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
