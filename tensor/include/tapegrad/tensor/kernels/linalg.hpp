#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Factorisations of the matrices in the last two axes, in f32 or f64. Callers check shapes and
// dtypes. The leading axes of two operands broadcast.
namespace tapegrad::kernels {

/// Which elements of a triangular matrix are read.
struct TriangularForm {
  bool upper = false;
  bool unit_diagonal = false;
};

/// The x of a·x = b. A zero on the diagonal gives infinities or NaN.
Tensor solve_triangular(const Tensor& a, const Tensor& b, TriangularForm triangle);
/// Throws from `op` that the matrix is singular if its diagonal holds a zero.
void require_nonzero_diagonal(std::string_view op, const Tensor& triangular);

/// P·A = L·U.
struct Lu {
  Tensor factors;  ///< U, and below it L without its diagonal of ones
  Tensor pivots;   ///< i64 [..., N, 1]: the row that each row in turn was swapped with
};
Lu lu(const Tensor& a);
/// The x of A·x = b, or of Aᵀ·x = b.
Tensor lu_solve(const Lu& lu, const Tensor& b, bool transposed);
/// The sign of the determinant, and the logarithm of its magnitude.
std::vector<Tensor> slogdet(const Lu& lu);

/// The U of a = Uᵀ·U, from the upper triangle. Throws unless `a` is positive definite.
Tensor cholesky_upper(const Tensor& a);

/// Q and R, with a square Q if `complete`.
std::vector<Tensor> qr(const Tensor& a, bool complete);

/// Ascending eigenvalues, and eigenvectors as columns, from the lower triangle.
std::vector<Tensor> eigh(const Tensor& a);

/// U, descending singular values and Vᵀ, for at least as many rows as columns.
std::vector<Tensor> svd(const Tensor& a, bool full_matrices);

}  // namespace tapegrad::kernels
