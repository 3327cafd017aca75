// QR by Householder reflections, with LAPACK's signs. Everything here is transposed, so that the
// columns of A and Q lie packed in memory, as rows.
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/linalg.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>
#include <limits>

#include "cpu/linalg/batch.hpp"
#include "cpu/linalg/blocks.hpp"

namespace tapegrad::kernels {
namespace {

using namespace cpu;

// Finds the reflection I - tau·v·vᵀ that zeroes all of x but its first element, and returns tau.
// That element is left in x[0], and v, which starts with an implied 1, in the rest.
template <class T>
T make_reflection(T* x, int64_t count) {
  using Limits = std::numeric_limits<T>;
  T tail = dot(x + 1, x + 1, count - 1);
  int exponent = 0;
  if (tail < Limits::min() / Limits::epsilon() || std::isinf(tail + x[0] * x[0])) {
    // The squares left the range of T. Scaling x changes neither v nor tau.
    T largest = 0;
    for (int64_t i = 1; i < count; ++i) largest = std::max(largest, std::abs(x[i]));
    if (largest == 0) return 0;
    std::frexp(std::max(largest, std::abs(x[0])), &exponent);
    for (int64_t i = 0; i < count; ++i) x[i] = std::ldexp(x[i], -exponent);
    tail = dot(x + 1, x + 1, count - 1);
  }
  const T head = x[0], reflected = -std::copysign(std::sqrt(head * head + tail), head);
  const T scale = 1 / (head - reflected);
  for (int64_t i = 1; i < count; ++i) x[i] *= scale;
  x[0] = exponent == 0 ? reflected : std::ldexp(reflected, exponent);
  return (reflected - head) / reflected;
}

template <class T>
void reflect(const Matrix<T>& rows, const T* v, T tau) {
  const int64_t tail = rows.columns - 1;
  for (int64_t i = 0; i < rows.rows && tau != 0; ++i) {
    T* row = rows.at(i, 0);
    const T weight = tau * (row[0] + dot(row + 1, v + 1, tail));
    row[0] -= weight;
    update_row<T>({row + 1, {v + 1, 1, tail, tail}, &weight});
  }
}

// Applies all the reflections of `panel` to `rows`, first to last or `backwards`. Their product is
// I - Vᵀ·S⁻¹·V, where S is a triangle of V·Vᵀ with 1 / tau on its diagonal.
template <class T>
void reflect_block(const Matrix<T>& rows, const Matrix<T>& panel, const T* taus, bool backwards) {
  const int64_t count = panel.rows, length = panel.columns;
  thread_local Scratch scratch;
  const Matrix<T> v{scratch.reserve<T>(count * (length + count + rows.rows)), count, length,
                    length};
  const Matrix<T> s{v.at(count, 0), count, count, count};
  const Matrix<T> weights{s.at(count, 0), count, rows.rows, rows.rows};
  std::fill_n(v.data, count * length, 0);
  for (int64_t j = 0; j < count; ++j) {
    if (taus[j] == 0) continue;
    *v.at(j, j) = 1;
    std::copy(panel.at(j, j + 1), panel.at(j, length), v.at(j, j + 1));
  }
  gemm(Product<T>{as_const(v), as_const(v).transposed(), s});
  for (int64_t j = 0; j < count; ++j) *s.at(j, j) = taus[j] == 0 ? 1 : 1 / taus[j];
  gemm(Product<T>{as_const(v), as_const(rows).transposed(), weights});
  substitute(as_const(s), weights, {.upper = backwards});
  subtract_product(rows, as_const(weights).transposed(), as_const(v));
}

// Overwrites `a`. `q` and `r` start as zeros, and `r` alone is not transposed.
template <class T>
void factor(const Matrix<T>& a, const Matrix<T>& q, const Matrix<T>& r) {
  const int64_t steps = std::min(a.rows, a.columns);
  // The rows from `row` up to `end`, from `column` on.
  const auto part = [](const Matrix<T>& m, int64_t row, int64_t end, int64_t column) {
    return m.block(row, column, end - row, m.columns - column);
  };
  thread_local Scratch scratch;
  T* taus = scratch.reserve<T>(steps + 1);
  for (int64_t first = 0; first < steps; first += block_size) {
    const int64_t end = std::min(first + block_size, steps);
    for (int64_t j = first; j < end; ++j) {
      taus[j] = make_reflection(a.at(j, j), a.columns - j);
      if (j + 1 < end) reflect(part(a, j + 1, end, j), a.at(j, j), taus[j]);
    }
    if (end < a.rows)
      reflect_block(part(a, end, a.rows, first), part(a, first, end, first), taus + first, false);
  }
  for (int64_t i = 0; i < steps; ++i) {
    for (int64_t j = i; j < a.rows; ++j) *r.at(i, j) = *a.at(j, i);
  }

  for (int64_t j = 0; j < q.rows; ++j) *q.at(j, j) = 1;
  for (int64_t first = round_up(steps, block_size) - block_size; first >= 0; first -= block_size) {
    const int64_t end = std::min(first + block_size, steps);
    if (end < q.rows)
      reflect_block(part(q, end, q.rows, first), part(a, first, end, first), taus + first, true);
    for (int64_t j = end - 1; j >= first; --j) reflect(part(q, j, end, j), a.at(j, j), taus[j]);
  }
}

}  // namespace

std::vector<Tensor> qr(const Tensor& a, bool complete) {
  const int64_t m = a.size(-2), n = a.size(-1), k = complete ? m : std::min(m, n);
  const Tensor columns = clone(transpose(a, -2, -1));
  const Tensor q = zeros(appended(batch_shape(a), {k, m}), a.dtype());
  const Tensor r = zeros(appended(batch_shape(a), {k, n}), a.dtype());
  with_floating_type(a.dtype(), [&]<class T>() {
    const Matrices<T> all_a(columns), all_q(q), all_r(r);
    for_each_matrix(q, [&](int64_t i) { factor(all_a[i], all_q[i], all_r[i]); });
  });
  return {contiguous(transpose(q, -2, -1)), r};
}

}  // namespace tapegrad::kernels
