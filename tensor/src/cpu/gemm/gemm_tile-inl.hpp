// The innermost loops of a matrix product: a tile of the result, held in registers.
#if defined(TAPEGRAD_CPU_GEMM_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_GEMM_TILE_INL
#undef TAPEGRAD_CPU_GEMM_TILE_INL
#else
#define TAPEGRAD_CPU_GEMM_TILE_INL
#endif

#include <array>
#include <utility>

#include "cpu/gemm/gemm.hpp"
#include "cpu/simd/lookahead.hpp"
#include "cpu/simd/register_tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

// 6 x 4 sums fill most of 32 registers, and 6 x 2 most of 16.
constexpr int tile_rows = 6;
constexpr int tile_vectors = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SCALAR ? 2 : 4;
template <class T>
constexpr int64_t tile_columns = tile_vectors* lanes<T>;

/// A tile that is one vector wide needs eight sums to keep the multipliers busy.
constexpr int narrow_tile_rows = 8;
/// A tile moves its Lookahead on once in this many steps along the depth.
constexpr int64_t lookahead_period = 16;

/// Without masked loads, the rows of b must be padded to whole vectors.
constexpr bool tiles_read_whole_vectors = !TAPEGRAD_HAS_MASKED_ACCESS;

/// Each element of a multiplies a row of b, which must be packed. If the tile is `ragged`, its last
/// vector is partial.
template <class T, int rows, int vectors, bool ragged>
HWY_INLINE void multiply_tile(const Product<T>& tile, int64_t row, int64_t column, const T* b,
                              Lookahead& lookahead) {
  const int64_t last_lanes = tile.c.columns - (vectors - 1) * lanes<T>;
  const auto load_vector = [last_lanes](const T* row, int v, bool is_padded = false) HWY_ATTR {
    const bool is_whole = v + 1 < vectors || !ragged || is_padded;
    return is_whole ? load(row + v * lanes<T>) : load_first(last_lanes, row + v * lanes<T>);
  };
  // Copies that the stores cannot alias.
  T* const c = tile.c.data + row * tile.c.row_stride + column;
  const int64_t c_stride = tile.c.row_stride;
  const int64_t a_stride = tile.a.row_stride, a_step = tile.a.column_stride;
  const int64_t b_step = tile.b.row_stride;

  RegisterTile<T, rows, vectors> sums;
  const T* a = tile.a.data + row * a_stride;
  for (int64_t left = tile.a.columns; left > 0;) {
    const int64_t stop = lookahead.is_done() ? 0 : std::max<int64_t>(left - lookahead_period, 0);
    lookahead.step();
    for (; left > stop; --left, a += a_step, b += b_step) {
      if constexpr (rows <= 4) {  // with so few rows, loading b is the bottleneck
        for (int v = 0; v <= vectors; ++v) __builtin_prefetch(b + 8 * b_step + v * lanes<T>);
      }
      sums.add_outer_product([&](int r) { return a[r * a_stride]; },
                             [&](int v)
                                 HWY_ATTR { return load_vector(b, v, tiles_read_whole_vectors); });
    }
  }

  const auto add_rows = [&](const T* first, int64_t stride) HWY_ATTR {
    sums.for_each([&](Vec<T>& sum, int r, int v)
                      HWY_ATTR { sum = sum + load_vector(first + r * stride, v); });
  };
  if (tile.accumulate) add_rows(c, c_stride);
  if (tile.bias != nullptr) add_rows(tile.bias + column, 0);
  sums.for_each([&](const Vec<T>& sum, int r, int v) HWY_ATTR {
    T* const out = c + r * c_stride + v * lanes<T>;
    v + 1 < vectors || !ragged ? store(sum, out) : store_first(last_lanes, sum, out);
  });
}

/// Equal tiles in a line, down or across. A shallow tile takes little longer than a call.
struct TileLine {
  int64_t count;
  int64_t rows_apart, columns_apart;
  int64_t b_apart;  ///< in elements
};

template <class T, int rows, int vectors, bool ragged>
HWY_FLATTEN void multiply_line(const Product<T>& first, const TileLine& line,
                               Lookahead& lookahead) {
  for (int64_t i = 0; i < line.count; ++i) {
    multiply_tile<T, rows, vectors, ragged>(first, i * line.rows_apart, i * line.columns_apart,
                                            first.b.data + i * line.b_apart, lookahead);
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

/// Kernels for every size of tile, at [(rows - 1) * widest + width - 1].
template <class T, bool ragged, int... i>
constexpr auto list_multiply_tiles(std::integer_sequence<int, i...> /*all*/) {
  constexpr int n = tile_vectors;
  return std::array{multiply_line<T, i / n + 1, (i / n < tile_rows ? i % n + 1 : 1), ragged>...};
}
template <class T, int... i>
constexpr auto list_dot_tiles(std::integer_sequence<int, i...> /*all*/) {
  return std::array{dot_tile<T, i / dot_tile_columns + 1, i % dot_tile_columns + 1>...};
}
template <class T, bool ragged>
constexpr auto multiply_tiles = list_multiply_tiles<T, ragged>(
    std::make_integer_sequence<int, narrow_tile_rows * tile_vectors>());
template <class T>
constexpr auto dot_tiles =
    list_dot_tiles<T>(std::make_integer_sequence<int, dot_tile_rows * dot_tile_columns>());

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
