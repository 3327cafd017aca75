// Copies of a product's operands, in the order in which tiles read them.
#if defined(TAPEGRAD_CPU_GEMM_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_GEMM_PACK_INL
#undef TAPEGRAD_CPU_GEMM_PACK_INL
#else
#define TAPEGRAD_CPU_GEMM_PACK_INL
#endif

#include "cpu/gemm/gemm_tile-inl.hpp"
#include "cpu/simd/access.hpp"
#include "cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// Copies a matrix to packed rows `stride` apart, with zeros up to a whole vector.
template <class T>
void pack(Matrix<const T> m, T* out, int64_t stride) {
  if (m.column_stride == 1) {
    for (int64_t row = 0; row < m.rows; ++row) {
      // The hardware prefetcher does not follow long strides.
      const T *from = m.at(row, 0), *later = m.at(std::min(row + 16, m.rows - 1), 0);
      for_each_vector<T>(m.columns, [&](auto at) {
        prefetch(later + at.index);
        store(at.load(from), out + row * stride + at.index);
      });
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

/// Whether reading down the rows spreads over so much memory that packing them is faster.
template <class T>
bool is_scattered(Matrix<const T> m) {
  return m.row_stride > tile_columns<T> && m.rows * m.row_stride * int64_t{sizeof(T)} > (256 << 10);
}

/// Rows that are a power of two apart evict each other, and misaligned ones take two loads a
/// vector.
template <class T>
bool repays_packing(Matrix<const T> b, int64_t rows_of_a) {
  if (rows_of_a > 8 * tile_rows) return is_scattered(b) || b.row_stride % lanes<T> != 0;
  return rows_of_a > 3 * tile_rows && is_scattered(b) && b.row_stride % 128 == 0;
}

/// The same for a transposed a: it must serve several tiles, unless its columns evict each other.
template <class T>
bool is_worth_packing(Matrix<const T> a, int64_t columns_of_b) {
  return a.row_stride == 1 && is_scattered(a.transposed()) &&
         columns_of_b > (a.column_stride % 128 == 0 ? lanes<T> : tile_columns<T>);
}

/// The columns of b in panels as wide as a tile, each read in place unless a copy is quicker.
template <class T>
class ColumnPanels {
 public:
  static constexpr int64_t width = tile_columns<T>;

  ColumnPanels(Matrix<const T> b, int64_t rows_of_a) : b_(b), packed_from_(b.columns) {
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

  /// The distance between neighbouring panels of full width.
  int64_t spacing() const { return packed_from_ == 0 ? width * b_.rows : width; }

 private:
  T* copy_of(int64_t column) const { return packed_ + (column - packed_from_) * b_.rows; }

  Matrix<const T> b_;
  int64_t packed_from_;
  T* packed_ = nullptr;
};

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
