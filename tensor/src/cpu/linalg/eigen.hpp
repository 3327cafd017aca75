#pragma once

#include <cstdint>

// The iterative solvers, which are Eigen's. Each takes `count` finite, row-major n × n matrices,
// in f64 alone, as every instantiation is slow to compile.
namespace tapegrad::cpu {

/// Reads lower triangles, and replaces each matrix with its eigenvectors as rows. The values
/// ascend, and are NaN for a matrix on which the iteration did not converge.
void symmetric_eigenvectors(int64_t count, int64_t n, double* matrices, double* values);

/// Replaces each matrix with the Vᵀ of its SVD. Quick only if it is small or nearly diagonal.
void jacobi_svd(int64_t count, int64_t n, double* matrices, double* u, double* values);

}  // namespace tapegrad::cpu
