#include "cpu/gemm.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "cpu/access.hpp"
#include "layout.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm_tile-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// A block of b stays in the level-2 cache while strips of a pass over it from level 1.
constexpr int64_t most_depth = 1024;
constexpr int64_t b_block_bytes = 384 << 10;
constexpr int64_t a_block_rows = 8 * tile_rows;
constexpr int64_t products_worth_a_thread = 450'000;

// The part of a product that makes one rectangle of the result.
template <class T>
Product<T> part(const Product<T>& p, int64_t row, int64_t column, int64_t rows, int64_t columns) {
  rows = std::min(rows, p.c.rows - row);
  columns = std::min(columns, p.c.columns - column);
  return {p.a.block(row, 0, rows, p.a.columns), p.b.block(0, column, p.b.rows, columns),
          p.c.block(row, column, rows, columns), p.bias != nullptr ? p.bias + column : nullptr,
          p.accumulate};
}

// Copies a matrix to packed rows `stride` apart, with zeros up to a whole vector.
template <class T>
void pack(Matrix<const T> m, T* out, int64_t stride) {
  if (m.column_stride == 1) {
    for (int64_t row = 0; row < m.rows; ++row) {
      for_each_vector<T>(
          m.columns, [&](auto at) { store(at.load(m.at(row, 0)), out + row * stride + at.index); });
    }
    return;
  }
  if (const int64_t whole = m.columns - m.columns % lanes<T>; whole != m.columns) {
    for (int64_t row = 0; row < m.rows; ++row) store(0, out + row * stride + whole);
  }
  if (m.row_stride == 1) return transpose(m.data, m.column_stride, out, stride, m.columns, m.rows);
  for (int64_t row = 0; row < m.rows; ++row) {
    for (int64_t column = 0; column < m.columns; ++column)
      out[row * stride + column] = *m.at(row, column);
  }
}

// Whether a walk down the rows spreads over so much memory that a packed copy repays its cost.
template <class T>
bool is_scattered(Matrix<const T> m) {
  return m.row_stride > tile_columns<T> && m.rows * m.row_stride * int64_t{sizeof(T)} > (256 << 10);
}

// Rows that are a power of two apart evict each other, and misaligned ones take two loads a vector.
template <class T>
bool repays_packing(Matrix<const T> b, int64_t rows_of_a) {
  if (rows_of_a > 8 * tile_rows) return is_scattered(b) || b.row_stride % lanes<T> != 0;
  return rows_of_a > 3 * tile_rows && is_scattered(b) && b.row_stride % 128 == 0;
}

// The columns of b in panels as wide as a tile, each read in place unless a copy is quicker.
template <class T>
class Panels {
 public:
  static constexpr int64_t width = tile_columns<T>;

  Panels(Matrix<const T> b, int64_t rows_of_a) : b_(b), packed_from_(b.columns) {
    if (b.column_stride != 1 || repays_packing(b, rows_of_a)) {
      packed_from_ = 0;
    } else if (tiles_read_whole_vectors && b.columns % lanes<T> != 0) {
      packed_from_ = b.columns - b.columns % width;
    }
    if (packed_from_ == b.columns) return;
    thread_local Scratch scratch;
    packed_ = scratch.reserve<T>(b.rows * round_up(b.columns - packed_from_, width));
    for (int64_t column = packed_from_; column < b.columns; column += width) {
      const int64_t columns = std::min(width, b.columns - column);
      pack(b.block(0, column, b.rows, columns), copy_of(column), round_up(columns, lanes<T>));
    }
  }

  // Points `panel` at the one that starts at `column` and is `vectors` wide.
  void find(int64_t column, int64_t vectors, Matrix<const T>& panel) const {
    panel.data = column < packed_from_ ? b_.data + column : copy_of(column);
    panel.row_stride = column < packed_from_ ? b_.row_stride : vectors * lanes<T>;
  }

 private:
  T* copy_of(int64_t column) const { return packed_ + (column - packed_from_) * b_.rows; }

  Matrix<const T> b_;
  int64_t packed_from_;
  T* packed_ = nullptr;
};

template <class T>
void multiply_by_tiles(const Product<T>& p, const Panels<T>& panels) {
  Product<T> tile = p;
  for (int64_t row = 0; row < p.c.rows; row += tile.c.rows) {
    // Two low tiles are quicker than a full one and a sliver.
    const int64_t left = p.c.rows - row;
    tile.c.rows = left <= tile_rows ? left : left < tile_rows + 4 ? (left + 1) / 2 : tile_rows;
    tile.a.data = p.a.at(row, 0);
    for (int64_t column = 0; column < p.c.columns; column += tile_columns<T>) {
      tile.c.columns = std::min(tile_columns<T>, p.c.columns - column);
      tile.c.data = p.c.data + row * p.c.row_stride + column;
      if (p.bias != nullptr) tile.bias = p.bias + column;
      const int64_t vectors = ceil_div(tile.c.columns, lanes<T>);
      panels.find(column, vectors, tile.b);
      const auto& kernels =
          tile.c.columns % lanes<T> == 0 ? multiply_tiles<T, false> : multiply_tiles<T, true>;
      kernels[(tile.c.rows - 1) * tile_vectors + vectors - 1](tile);
    }
  }
}

// A product whose b fits in cache.
template <class T>
void multiply_block(const Product<T>& p) {
  const Panels<T> panels(p.b, p.c.rows);
  const bool packs_a =
      p.a.row_stride == 1 && p.c.columns > lanes<T> && is_scattered(p.a.transposed());
  if (!packs_a) return multiply_by_tiles(p, panels);

  thread_local Scratch scratch;
  T* packed = scratch.reserve<T>(p.a.columns * a_block_rows);
  for (int64_t row = 0; row < p.c.rows; row += a_block_rows) {
    Product<T> rows = part(p, row, 0, a_block_rows, p.c.columns);
    pack(rows.a.transposed(), packed, a_block_rows);
    rows.a = {packed, rows.a.rows, p.a.columns, 1, a_block_rows};
    multiply_by_tiles(rows, panels);
  }
}

// The cuts along the depth fix the order of addition, so they depend on the depth alone.
template <class T>
void multiply_in_blocks(const Product<T>& p) {
  const int64_t depth = p.a.columns;
  const int64_t block_depth =
      depth <= most_depth ? depth : ceil_div(depth, ceil_div(depth, most_depth / 2));
  const int64_t panel_bytes = std::max<int64_t>(block_depth, 1) * tile_columns<T> * sizeof(T);
  const int64_t block_columns = std::max<int64_t>(b_block_bytes / panel_bytes, 1) * tile_columns<T>;
  for (int64_t column = 0; column < p.c.columns; column += block_columns) {
    const Product<T> columns = part(p, 0, column, p.c.rows, block_columns);
    int64_t k = 0;
    do {
      const int64_t count = std::min(block_depth, depth - k);
      multiply_block<T>({columns.a.block(0, k, p.c.rows, count),
                         columns.b.block(k, 0, count, columns.c.columns), columns.c,
                         k + count == depth ? columns.bias : nullptr, p.accumulate || k > 0});
      k += count;
    } while (k < depth);
  }
}

// Computes cᵀ = bᵀ·aᵀ and turns it over, so that vectors run down the columns of c.
template <class T>
void multiply_transposed(const Product<T>& p) {
  thread_local Scratch scratch;
  constexpr int64_t most_rows = 256, most_columns = 1024;
  for (int64_t row = 0; row < p.c.rows; row += most_rows) {
    for (int64_t column = 0; column < p.c.columns; column += most_columns) {
      const Product<T> block = part(p, row, column, most_rows, most_columns);
      const Matrix<T>& c = block.c;
      const Matrix<T> turned{scratch.reserve<T>(c.columns * c.rows), c.columns, c.rows, c.rows};
      if (p.accumulate)
        transpose(c.data, c.row_stride, turned.data, turned.row_stride, c.rows, c.columns);
      multiply_in_blocks<T>(
          {block.b.transposed(), block.a.transposed(), turned, nullptr, p.accumulate});
      transpose(turned.data, turned.row_stride, c.data, c.row_stride, turned.rows, turned.columns);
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
          part(p, (is_tall ? outer : inner) * dot_tile_rows,
               (is_tall ? inner : outer) * dot_tile_columns, dot_tile_rows, dot_tile_columns);
      dot_tiles<T>[(tile.c.rows - 1) * dot_tile_columns + tile.c.columns - 1](tile);
    }
  }
}

// Roughly the cycles that `multiply_in_blocks` takes for each step along the depth.
template <class T>
double cost_of(int64_t rows, int64_t columns, bool b_is_packed) {
  const auto vectors = static_cast<double>(ceil_div(columns, lanes<T>));
  return vectors *
         (static_cast<double>(rows) * (vectors == 1 ? 0.67 : 0.5) + (b_is_packed ? 0 : 6));
}

// The two orders add alike, so each thread may choose for its own part.
template <class T>
void multiply_either_way(const Product<T>& p) {
  const double turning = 6.0 * static_cast<double>(p.c.rows * ceil_div(p.c.columns, lanes<T>)) /
                         static_cast<double>(std::max<int64_t>(p.a.columns, 1));
  const double transposed = cost_of<T>(p.c.columns, p.c.rows, p.a.row_stride == 1) + turning;
  if (transposed < cost_of<T>(p.c.rows, p.c.columns, p.b.column_stride == 1))
    return multiply_transposed(p);
  multiply_in_blocks(p);
}

// Into how many bands of columns to cut the result, for `parts` parts in all. Bands of rows are
// the default, as the next op's threads will find them in their own caches.
template <class T>
int64_t choose_column_bands(const Product<T>& p, int64_t parts) {
  const bool b_is_costly =
      p.b.column_stride != 1 || is_scattered(p.b) || p.c.rows < parts * tile_rows;
  int64_t best = 1, least_cost = std::numeric_limits<int64_t>::max();
  for (int64_t bands = 1; bands <= parts; ++bands) {
    if (parts % bands != 0) continue;
    const int64_t rows = ceil_div(p.c.rows, parts / bands);
    const int64_t vectors = ceil_div(p.c.columns, bands * lanes<T>);
    // Half cycles for each step along the depth: multiplying, then fetching a and b.
    int64_t cost = rows * vectors + rows + vectors * (b_is_costly ? lanes<T> : lanes<T> / 8);
    // Threads that meet in the middle of a cache line pass it back and forth.
    if (bands > 1 && p.c.row_stride % lanes<T> != 0) cost += rows * 400 / (p.a.columns + 1);
    if (cost < least_cost) std::tie(best, least_cost) = std::pair(bands, cost);
  }
  return best;
}

template <class T>
void multiply(const Product<T>& p) {
  const int64_t rows = p.c.rows, columns = p.c.columns, depth = p.a.columns;
  if (rows == 0 || columns == 0) return;
  const int64_t shorter = std::min(rows, columns);
  // Dot products need the columns of b packed; a few, used by many rows, are worth copying.
  const bool can_pack_columns = p.b.row_stride == 1 || (columns <= 4 && rows >= 32);
  const bool by_dots =
      p.a.column_stride == 1 && can_pack_columns && shorter <= 8 && depth >= 12 * shorter;
  const auto multiply_part = by_dots ? multiply_by_dots<T> : multiply_either_way<T>;

  // A thin product is bound by memory rather than by arithmetic.
  const auto thickened = [](int64_t size) { return size <= 8 ? 24 : size; };
  const int64_t work =
      std::max({thickened(rows) * columns * depth, rows * thickened(columns) * depth,
                rows * columns * thickened(depth)});
  if (work < 2 * products_worth_a_thread) return multiply_part(p);
  const int64_t parts = std::min<int64_t>(get_num_threads(), work / products_worth_a_thread);
  const int64_t column_bands = choose_column_bands(p, parts);
  const int64_t band_rows = ceil_div(rows, parts / column_bands);
  const int64_t band_columns = round_up(ceil_div(columns, column_bands), lanes<T>);
  parallel_for(parts, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / column_bands * band_rows, column = i % column_bands * band_columns;
      if (row < rows && column < columns)
        multiply_part(part(p, row, column, band_rows, band_columns));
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
