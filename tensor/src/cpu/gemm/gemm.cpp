#include "cpu/gemm/gemm.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"
#include "runtime/thread_pool.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/gemm_blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Computes cᵀ = bᵀ·aᵀ and transposes that, so that vectors run down the columns of c.
template <class T>
void multiply_transposed(const Product<T>& p) {
  thread_local Scratch scratch;
  constexpr int64_t most_rows = 256, most_columns = 1024;
  for (int64_t row = 0; row < p.c.rows; row += most_rows) {
    for (int64_t column = 0; column < p.c.columns; column += most_columns) {
      const Product<T> block = p.part(row, column, most_rows, most_columns);
      const Matrix<T>& c = block.c;
      const Matrix<T> c_transposed{scratch.reserve<T>(c.columns * c.rows), c.columns, c.rows,
                                   c.rows};
      if (p.accumulate)
        transpose(c.data, c.row_stride, c_transposed.data, c_transposed.row_stride, c.rows,
                  c.columns);
      Blocks<T>({block.b.transposed(), block.a.transposed(), c_transposed, nullptr, p.accumulate})
          .multiply();
      transpose(c_transposed.data, c_transposed.row_stride, c.data, c.row_stride, c_transposed.rows,
                c_transposed.columns);
      for (int64_t r = 0; r < c.rows && block.bias != nullptr; ++r) {
        for_each_vector<T>(c.columns, [&](auto at) {
          at.store(at.load(c.at(r, 0)) + at.load(block.bias), c.at(r, 0));
        });
      }
    }
  }
}

template <class T>
void multiply_by_dots(const Product<T>& given) {
  Product<T> p = given;
  if (p.b.row_stride != 1) {
    thread_local Scratch scratch;
    const int64_t stride = round_up(p.b.rows, lanes<T>);
    T* columns = scratch.reserve<T>(p.b.columns * stride);
    pack(p.b.transposed(), columns, stride);
    p.b = {columns, p.b.rows, p.b.columns, 1, stride};
  }
  // The longer side goes outermost, so that it is read from memory once.
  const int64_t row_tiles = ceil_div(p.c.rows, dot_tile_rows);
  const int64_t column_tiles = ceil_div(p.c.columns, dot_tile_columns);
  const bool is_tall = row_tiles > column_tiles;
  for (int64_t outer = 0; outer < std::max(row_tiles, column_tiles); ++outer) {
    for (int64_t inner = 0; inner < std::min(row_tiles, column_tiles); ++inner) {
      const Product<T> tile =
          p.part((is_tall ? outer : inner) * dot_tile_rows,
                 (is_tall ? inner : outer) * dot_tile_columns, dot_tile_rows, dot_tile_columns);
      dot_tiles<T>[(tile.c.rows - 1) * dot_tile_columns + tile.c.columns - 1](tile);
    }
  }
}

// The costs of the three algorithms, roughly in cycles. Transposing a vector takes about six.
constexpr double transpose_cost = 6;

template <class T>
double vectors_in(int64_t count) {
  return static_cast<double>(ceil_div(count, lanes<T>));
}

template <class T>
double cost_of_blocks(int64_t rows, int64_t depth, int64_t columns, bool b_is_packed) {
  const double per_product = columns <= lanes<T> ? 0.58 : 0.5;
  const double per_store = columns % lanes<T> == 0 ? 1.5 : 3;
  const double arithmetic = per_product * static_cast<double>(rows);
  const double per_step = b_is_packed ? std::max(arithmetic, 2.0) : arithmetic + transpose_cost;
  return vectors_in<T>(columns) *
         (per_step * static_cast<double>(depth) + per_store * static_cast<double>(rows));
}

template <class T>
double cost_of_direct(const Product<T>& p) {
  return cost_of_blocks<T>(p.c.rows, p.a.columns, p.c.columns, p.b.column_stride == 1);
}

template <class T>
double cost_of_transposed(const Product<T>& p) {
  return cost_of_blocks<T>(p.c.columns, p.a.columns, p.c.rows, p.a.row_stride == 1) +
         transpose_cost * static_cast<double>(p.c.rows) * vectors_in<T>(p.c.columns);
}

template <class T>
double cost_of_dots(const Product<T>& p) {
  if (p.a.column_stride != 1 || p.is_share) return infinity<double>;
  const auto [shorter, longer] = std::minmax(p.c.rows, p.c.columns);
  const double per_vector = std::max(0.85 * static_cast<double>(shorter), 1.3);
  const double transposed_vectors =
      p.b.row_stride == 1 ? 0 : static_cast<double>(p.b.rows) * vectors_in<T>(p.b.columns);
  return static_cast<double>(longer) *
             (per_vector * vectors_in<T>(p.a.columns) + 6.0 * static_cast<double>(shorter)) +
         transpose_cost * transposed_vectors;
}

// The two orders add alike, so each thread may choose for its own part.
template <class T>
void multiply_either_way(const Product<T>& p) {
  if (cost_of_transposed(p) < cost_of_direct(p)) return multiply_transposed(p);
  Blocks<T>(p).multiply();
}

struct Grid {
  int64_t row_bands, column_bands;
};

// How to cut the result for up to `parts` threads. Bands of rows are the default, as the next op's
// threads will find them in their own caches.
template <class T>
Grid choose_grid(const Product<T>& p, int64_t parts) {
  const bool b_is_costly =
      p.b.column_stride != 1 || is_scattered(p.b) || p.c.rows < parts * tile_rows;
  int64_t best = 1, least_cost = std::numeric_limits<int64_t>::max();
  for (int64_t bands = 1; bands <= parts; ++bands) {
    const int64_t rows = ceil_div(p.c.rows, parts / bands);
    const int64_t vectors = ceil_div(p.c.columns, bands * lanes<T>);
    // Half cycles for each step along the depth: multiplying, then fetching a and b.
    int64_t cost = rows * vectors + rows + vectors * (b_is_costly ? lanes<T> : lanes<T> / 8);
    // A cut within a cache line causes false sharing.
    if (bands > 1 && p.c.row_stride % lanes<T> != 0) cost += rows * 160 / (p.a.columns + 1);
    if (cost < least_cost) std::tie(best, least_cost) = std::pair(bands, cost);
  }
  return {parts / best, best};
}

template <class T>
void multiply(const Product<T>& p) {
  if (p.c.rows == 0 || p.c.columns == 0) return;
  // Dot products add in another order, so that choice is made for the whole.
  const double by_tiles = std::min(cost_of_direct(p), cost_of_transposed(p)),
               by_dots = cost_of_dots(p);
  const auto multiply_part = by_dots < by_tiles ? multiply_by_dots<T> : multiply_either_way<T>;

  const int threads = threads_for(std::min(by_tiles, by_dots));
  if (threads == 1) return multiply_part(p);
  const Grid grid = choose_grid(p, threads);
  const int64_t band_rows = ceil_div(p.c.rows, grid.row_bands);
  const int64_t band_columns = round_up(ceil_div(p.c.columns, grid.column_bands), lanes<T>);
  parallel_for(grid.row_bands * grid.column_bands, 1, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / grid.column_bands * band_rows,
                    column = i % grid.column_bands * band_columns;
      if (row < p.c.rows && column < p.c.columns)
        multiply_part(p.part(row, column, band_rows, band_columns));
    }
  });
}

void multiply_f32(const Product<float>& product) { multiply(product); }
void multiply_f64(const Product<double>& product) { multiply(product); }

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(multiply_f32);
HWY_EXPORT(multiply_f64);

void gemm(const Product<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_f32)(product); }
void gemm(const Product<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_f64)(product); }

}  // namespace tapegrad::cpu
#endif
