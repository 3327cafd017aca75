// Linear systems: triangular ones, and the rest by LU with partial pivoting.
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/linalg.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "cpu/linalg/batch.hpp"
#include "cpu/linalg/blocks.hpp"

namespace tapegrad::kernels {
namespace {

using namespace cpu;

template <class T>
void swap_rows(const Matrix<T>& m, int64_t i, int64_t j) {
  if (i != j) std::swap_ranges(m.at(i, 0), m.at(i, 0) + m.columns, m.at(j, 0));
}

// Factors a few columns, which are the rows of `panel`.
template <class T>
void factor_panel(const Matrix<T>& panel, int64_t* pivots) {
  const int64_t length = panel.columns;
  for (int64_t j = 0; j < panel.rows; ++j) {
    T* column = panel.at(j, 0);
    for (int64_t k = 0; k < j; ++k) {
      for (int64_t i = k + 1; i < j; ++i) column[i] -= *panel.at(k, i) * column[k];
    }
    update_row<T>({column + j, as_const(panel.block(0, j, j, length - j)), column});

    const auto is_smaller = [](T a, T b) { return std::abs(a) < std::abs(b); };
    pivots[j] = std::max_element(column + j, column + length, is_smaller) - column;
    for (int64_t k = 0; k < panel.rows; ++k) std::swap(*panel.at(k, j), *panel.at(k, pivots[j]));
    const T pivot = column[j];
    if (pivot == 0) continue;
    for (int64_t i = j + 1; i < length; ++i) column[i] /= pivot;
  }
}

// Factors `width` columns of `a`, from the diagonal element `first` down.
template <class T>
void factor_columns(const Matrix<T>& a, int64_t first, int64_t width, int64_t* pivots) {
  const int64_t height = a.rows - first;
  if (width > block_size) {
    const int64_t left = round_up(width / 2, block_size), right = width - left;
    const int64_t second = first + left;
    factor_columns(a, first, left, pivots);
    const Matrix<T> top_right = a.block(first, second, left, right);
    substitute(as_const(a.block(first, first, left, left)), top_right, {.unit_diagonal = true});
    subtract_product(a.block(second, second, height - left, right),
                     as_const(a.block(second, first, height - left, left)), as_const(top_right));
    return factor_columns(a, second, right, pivots);
  }
  thread_local Scratch scratch;
  const int64_t stride = height | block_size;  // a power of two would crowd one cache set
  const Matrix<T> panel{scratch.reserve<T>(width * stride), width, height, stride};
  for (int64_t i = 0; i < height; ++i) {
    for (int64_t j = 0; j < width; ++j) *panel.at(j, i) = *a.at(first + i, first + j);
  }
  factor_panel(panel, pivots + first);
  for (int64_t row = first; row < first + width; ++row) {
    pivots[row] += first;
    swap_rows(a, row, pivots[row]);
  }
  for (int64_t i = 0; i < height; ++i) {
    for (int64_t j = 0; j < width; ++j) *a.at(first + i, first + j) = *panel.at(j, i);
  }
}

// A copy of `b` for each matrix of the broadcast batch, to be overwritten with the solutions.
Tensor right_hand_sides(const Tensor& a, const Tensor& b) {
  const Shape batch = broadcast_shapes("linalg::solve", batch_shape(a), batch_shape(b));
  return clone(expand(b, appended(batch, {b.size(-2), b.size(-1)})));
}

}  // namespace

Tensor solve_triangular(const Tensor& a, const Tensor& b, TriangularForm triangle) {
  Tensor x = right_hand_sides(a, b);
  with_floating_type(a.dtype(), [&]<class T>() {
    const Matrices<const T> triangles(a, batch_shape(x));
    const Matrices<T> solutions(x);
    for_each_matrix(x, [&](int64_t i) { substitute(triangles[i], solutions[i], triangle); });
  });
  return x;
}

void require_nonzero_diagonal(std::string_view op, const Tensor& triangular) {
  if (triangular.numel() == 0) return;
  with_floating_type(triangular.dtype(), [&]<class T>() {
    const Matrices<const T> matrices(triangular);
    const int64_t count = batch_shape(triangular).numel();
    for (int64_t i = 0; i < count; ++i) {
      const Matrix<const T> m = matrices[i];
      for (int64_t j = 0; j < m.rows; ++j) {
        if (*m.at(j, j) == 0)
          fail(op, "{} is singular: pivot {} is zero", matrix_name(triangular, i), j);
      }
    }
  });
}

Lu lu(const Tensor& a) {
  const int64_t n = a.size(-1);
  Lu result{clone(a), Tensor::uninitialized(appended(batch_shape(a), {n, 1}), DType::i64)};
  int64_t* pivots = output<int64_t>(result.pivots);
  with_floating_type(a.dtype(), [&]<class T>() {
    const Matrices<T> factors(result.factors);
    for_each_matrix(a, [&](int64_t i) { factor_columns(factors[i], 0, n, pivots + i * n); });
  });
  return result;
}

Tensor lu_solve(const Lu& lu, const Tensor& b, bool transposed) {
  Tensor x = right_hand_sides(lu.factors, b);
  const Matrices<const int64_t> all_pivots(lu.pivots, batch_shape(x));
  with_floating_type(b.dtype(), [&]<class T>() {
    const Matrices<const T> all_factors(lu.factors, batch_shape(x));
    const Matrices<T> solutions(x);
    for_each_matrix(x, [&](int64_t i) {
      const Matrix<const T> factors = transposed ? all_factors[i].transposed() : all_factors[i];
      const Matrix<T> solution = solutions[i];
      const int64_t* pivots = all_pivots[i].data;
      for (int64_t row = 0; row < factors.rows && !transposed; ++row)
        swap_rows(solution, row, pivots[row]);
      substitute(factors, solution, {.upper = false, .unit_diagonal = !transposed});
      substitute(factors, solution, {.upper = true, .unit_diagonal = transposed});
      for (int64_t row = factors.rows - 1; row >= 0 && transposed; --row)
        swap_rows(solution, row, pivots[row]);
    });
  });
  return x;
}

std::vector<Tensor> slogdet(const Lu& lu) {
  const Shape batch = batch_shape(lu.factors);
  const DType dtype = lu.factors.dtype();
  std::vector<Tensor> result{ones(batch, dtype), zeros(batch, dtype)};
  const int64_t* pivots = input<int64_t>(lu.pivots);
  with_floating_type(dtype, [&]<class T>() {
    const Matrices<const T> all_factors(lu.factors);
    T *signs = output<T>(result[0]), *logs = output<T>(result[1]);
    for_each_matrix(lu.factors, [&](int64_t i) {
      const Matrix<const T> u = all_factors[i];
      int sign = 1;
      double total = 0;
      for (int64_t j = 0; j < u.rows; ++j) {
        const T pivot = *u.at(j, j);
        sign *= (int{pivot > 0} - int{pivot < 0}) * (pivots[i * u.rows + j] == j ? 1 : -1);
        total += std::log(std::abs(pivot));
      }
      signs[i] = static_cast<T>(sign);
      logs[i] = static_cast<T>(total);
    });
  });
  return result;
}

}  // namespace tapegrad::kernels
