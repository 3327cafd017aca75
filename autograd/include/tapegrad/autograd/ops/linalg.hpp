#pragma once

#include <tapegrad/tensor/tensor.hpp>

// These take f32 or f64 matrices in the last two axes. Any axes before those are a batch.
namespace tapegrad {
namespace linalg {

struct SolveOptions {
  bool left = true;  ///< if false, solves x·a = b
};

/// The x of a·x = b. Batches broadcast. `b` holds vectors if it has one axis, or the shape of `a`
/// without its last. A singular matrix is an error.
Tensor solve(const Tensor& a, const Tensor& b, SolveOptions options = {});

struct SolveTriangularOptions {
  Flag upper;  ///< which triangle of `a` is read; it must be given
  bool left = true;
  bool unitriangular = false;  ///< takes the diagonal for ones
};

/// `solve` for a triangular `a`. Here `b` always holds matrices.
Tensor solve_triangular(const Tensor& a, const Tensor& b, SolveTriangularOptions options);

Tensor inv(const Tensor& a);

struct SignAndLogDet {
  Tensor sign, logabsdet;
};

/// The determinant as sign · exp(logabsdet): 0 and -infinity for a singular matrix.
SignAndLogDet slogdet(const Tensor& a);

/// Which triangle of a symmetric matrix is read. Its gradient is symmetric either way.
struct SymmetricOptions {
  bool upper = false;
};

/// The lower triangular L of a = L·Lᵀ, or Lᵀ if `upper`. Throws unless `a` is positive definite.
Tensor cholesky(const Tensor& a, SymmetricOptions options = {});

/// For an M × N matrix, Q has min(M, N) columns if reduced, and M if complete.
enum class QrMode { reduced, complete };

struct Qr {
  Tensor q, r;
};

/// a = Q·R, where Q has orthonormal columns and R is upper triangular.
Qr qr(const Tensor& a, QrMode mode = QrMode::reduced);

struct Eigh {
  Tensor eigenvalues, eigenvectors;
};

/// The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns.
Eigh eigh(const Tensor& a, SymmetricOptions options = {});

struct Svd {
  Tensor u, s, vh;
};

/// a = U·diag(s)·Vh, with descending s. U and Vh are square if `full_matrices`.
Svd svd(const Tensor& a, Flag full_matrices = true);

}  // namespace linalg

/// The logarithm of the determinant: NaN if that is negative, and -infinity if it is zero.
Tensor logdet(const Tensor& a);

}  // namespace tapegrad
