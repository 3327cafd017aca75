#pragma once

#include <tapegrad/tensor/kernels/linalg.hpp>

#include "cpu/gemm/gemm.hpp"

// The steps that the factorisations share. They work a row at a time within a narrow block, and
// leave the rest, which is most of the arithmetic, to gemm.
namespace tapegrad::cpu {

inline constexpr int64_t block_size = 16;

template <class T>
Matrix<const T> as_const(const Matrix<T>& m) {
  return {m.data, m.rows, m.columns, m.row_stride, m.column_stride};
}

/// row = (row - Σ weights[k · weight_stride] · row k of `others`) / divisor. Rows are packed.
template <class T>
struct RowUpdate {
  T* row;
  Matrix<const T> others;
  const T* weights;
  int64_t weight_stride = 1;
  T divisor = 1;
};
void update_long_row(const RowUpdate<float>& update);
void update_long_row(const RowUpdate<double>& update);

template <class T>
void update_row(const RowUpdate<T>& update) {
  const auto& [row, others, weights, weight_stride, divisor] = update;
  if (others.columns > 4) return update_long_row(update);
  for (int64_t column = 0; column < others.columns; ++column) {
    T rest = row[column];
    for (int64_t k = 0; k < others.rows; ++k)
      rest -= weights[k * weight_stride] * *others.at(k, column);
    row[column] = rest / divisor;
  }
}

float dot(const float* a, const float* b, int64_t count);
double dot(const double* a, const double* b, int64_t count);

/// c -= a·b, for a `c` with packed rows.
template <class T>
void subtract_product(const Matrix<T>& c, const Matrix<const T>& a, const Matrix<const T>& b) {
  if (a.columns == 0) return;
  const auto negate = [c] {  // gemm can only add
    for (int64_t row = 0; row < c.rows; ++row) {
      T* elements = c.at(row, 0);
      for (int64_t i = 0; i < c.columns; ++i) elements[i] = 0 - elements[i];
    }
  };
  negate();
  gemm(Product<T>{a, b, c, nullptr, true});
  negate();
}

/// Replaces `b`, which has packed rows, with the x of a·x = b.
template <class T>
void substitute(const Matrix<const T>& a, const Matrix<T>& b, kernels::TriangularForm triangle) {
  const int64_t n = a.rows;
  const auto rows_of_b = [&](int64_t first, int64_t count) {
    return b.block(first, 0, count, b.columns);
  };
  if (n <= block_size) {
    for (int64_t done = 0; done < n; ++done) {
      const int64_t row = triangle.upper ? n - 1 - done : done;
      const int64_t known = triangle.upper && done > 0 ? row + 1 : 0;
      update_row<T>({b.at(row, 0), as_const(rows_of_b(known, done)), a.at(row, known),
                     a.column_stride, triangle.unit_diagonal ? 1 : *a.at(row, row)});
    }
    return;
  }
  const int64_t early = n / 2, late = n - early;
  const int64_t first = triangle.upper ? late : 0, second = triangle.upper ? 0 : early;
  substitute(a.block(first, first, early, early), rows_of_b(first, early), triangle);
  subtract_product(rows_of_b(second, late), a.block(second, first, late, early),
                   as_const(rows_of_b(first, early)));
  substitute(a.block(second, second, late, late), rows_of_b(second, late), triangle);
}

}  // namespace tapegrad::cpu
