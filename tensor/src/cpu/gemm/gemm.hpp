#pragma once

#include <algorithm>
#include <cstdint>

namespace tapegrad::cpu {

/// A matrix in memory that someone else owns. Strides are in elements.
template <class T>
struct Matrix {
  T* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {at(row, column), height, width, row_stride, column_stride};
  }

  T* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride = 1;
};

/// c = a·b, plus `bias` on each row if there is one, plus what c held if `accumulate` is set.
template <class T>
struct Product {
  /// The part that makes one rectangle of c, as far as that lies within it.
  Product part(int64_t row, int64_t column, int64_t rows, int64_t columns) const {
    rows = std::min(rows, c.rows - row);
    columns = std::min(columns, c.columns - column);
    return {a.block(row, 0, rows, a.columns), b.block(0, column, b.rows, columns),
            c.block(row, column, rows, columns), bias != nullptr ? bias + column : nullptr,
            accumulate};
  }

  Matrix<const T> a, b;  ///< any strides
  Matrix<T> c;           ///< with packed rows
  const T* bias = nullptr;
  bool accumulate = false;
  /// Set this if the rows are one thread's share, so that their number must not affect rounding.
  bool is_share = false;
};

/// Uses every thread, or only the caller's inside a parallel_for; the result is the same.
void gemm(const Product<float>& product);
void gemm(const Product<double>& product);

}  // namespace tapegrad::cpu
