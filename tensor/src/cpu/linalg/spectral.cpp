// Eigenvalue and singular value decompositions, computed in f64.
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/linalg.hpp>
#include <tapegrad/tensor/kernels/matmul.hpp>
#include <tapegrad/tensor/kernels/rearrange.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "cpu/linalg/batch.hpp"
#include "cpu/linalg/eigen.hpp"

namespace tapegrad::kernels {
namespace {

using namespace cpu;

// A row-major f64 copy. What is read of it must be finite, or the iterations would not end.
Tensor finite_copy(std::string_view op, const Tensor& a, bool lower_triangle) {
  Tensor copy = Tensor::uninitialized(a.shape(), DType::f64);
  copy_into(copy, a);
  const double* elements = input<double>(copy);
  const int64_t m = a.size(-2), n = a.size(-1);
  for (int64_t row = 0; row * n < a.numel(); ++row) {
    const double *begin = elements + row * n, *end = begin + (lower_triangle ? row % m + 1 : n);
    if (!std::all_of(begin, end, [](double x) { return std::isfinite(x); }))
      fail(op, "{} holds NaN or an infinity", matrix_name(a, row / m));
  }
  return copy;
}

// Replaces each matrix with its eigenvectors as rows, and returns the eigenvalues.
Tensor diagonalize(std::string_view op, const Tensor& symmetric) {
  const int64_t n = symmetric.size(-1);
  Tensor result = Tensor::uninitialized(appended(batch_shape(symmetric), {n}), DType::f64);
  double *matrices = output<double>(symmetric), *values = output<double>(result);
  for_matrix_ranges(symmetric, [&](int64_t begin, int64_t end) {
    symmetric_eigenvectors(end - begin, n, matrices + begin * n * n, values + begin * n);
  });
  for (int64_t i = 0; i * n < result.numel(); ++i) {
    if (std::isnan(values[i * n]))
      fail(op, "the iteration did not converge on {}", matrix_name(symmetric, i));
  }
  return result;
}

// Nearly the Vᵀ of the SVD: the eigenvectors of aᵀ·a, the largest first.
Tensor estimate_right_vectors(const Tensor& a) {
  const int64_t size = a.size(-2) * a.size(-1);
  const Tensor scaled = clone(a);  // so that the squares stay in range
  double* elements = output<double>(scaled);
  for_each_matrix(a, [&](int64_t i) {
    const std::span<double> matrix(elements + i * size, size);
    double largest = std::numeric_limits<double>::min();
    for (const double x : matrix) largest = std::max(largest, std::abs(x));
    for (double& x : matrix) x /= largest;
  });
  Tensor vectors = matmul_transposed(Transposed::first, scaled, scaled);
  const std::span<double> gram(output<double>(vectors), vectors.numel());
  for (double& x : gram) x = -x;  // which reverses the order
  diagonalize("linalg::svd", vectors);
  return vectors;
}

// Jacobi's method on the R of a = Q·R.
std::vector<Tensor> svd_by_rotations(const Tensor& a, bool full_matrices) {
  const int64_t n = a.size(-1);
  const std::vector<Tensor> factors = qr(a, full_matrices);
  const Tensor vh = clone(slice(factors[1], -2, 0, n));
  const Tensor u = Tensor::uninitialized(vh.shape(), DType::f64);
  const Tensor s = Tensor::uninitialized(appended(batch_shape(a), {n}), DType::f64);
  double *matrices = output<double>(vh), *left = output<double>(u), *values = output<double>(s);
  for_matrix_ranges(vh, [&](int64_t begin, int64_t end) {
    jacobi_svd(end - begin, n, matrices + begin * n * n, left + begin * n * n, values + begin * n);
  });
  const Tensor& q = factors[0];
  const Tensor spanning = matmul(slice(q, -1, 0, n), u);
  return {q.size(-1) == n ? spanning : cat(std::array{spanning, slice(q, -1, n, q.size(-1))}, -1),
          s, vh};
}

}  // namespace

std::vector<Tensor> eigh(const Tensor& a) {
  const Tensor rows = finite_copy("linalg::eigh", a, true);
  const Tensor values = diagonalize("linalg::eigh", rows);
  return {cast(values, a.dtype()), contiguous(transpose(cast(rows, a.dtype()), -2, -1))};
}

std::vector<Tensor> svd(const Tensor& a, bool full_matrices) {
  Tensor matrix = finite_copy("linalg::svd", a, false);
  // Rotating a matrix by an estimate of V leaves Jacobi's method about one sweep to do instead of
  // ten. The estimate is orthogonal, so its errors cost time but no accuracy.
  const Tensor estimate = a.size(-1) > 4 ? estimate_right_vectors(matrix) : Tensor();
  if (estimate.defined()) matrix = matmul_transposed(Transposed::second, matrix, estimate);
  std::vector<Tensor> result = svd_by_rotations(matrix, full_matrices);
  if (estimate.defined()) result[2] = matmul(result[2], estimate);
  for (Tensor& part : result) part = cast(part, a.dtype());
  return result;
}

}  // namespace tapegrad::kernels
