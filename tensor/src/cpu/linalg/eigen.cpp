#include "cpu/linalg/eigen.hpp"

// A program may use Eigen too, in another version or with other flags. Under a name of its own,
// our copy cannot be mixed up with theirs by the linker.
#define Eigen tapegrad_eigen
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_MPL2_ONLY
#define EIGEN_NO_DEBUG
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

namespace tapegrad::cpu {

// Eigen's matrices are column-major, so it sees each of ours transposed.
using Eigen::Map;
using Eigen::MatrixXd;

void symmetric_eigenvectors(int64_t count, int64_t n, double* matrices, double* values) {
  Eigen::SelfAdjointEigenSolver<MatrixXd> solver(n);
  for (int64_t i = 0; i < count; ++i) {
    Map<MatrixXd> matrix(matrices + i * n * n, n, n);
    solver.compute(matrix.transpose());
    matrix = solver.eigenvectors();
    std::copy_n(solver.eigenvalues().data(), n, values + i * n);
    if (solver.info() != Eigen::Success) values[i * n] = NAN;
  }
}

void jacobi_svd(int64_t count, int64_t n, double* matrices, double* u, double* values) {
  Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> solver;
  MatrixXd copy(n, n);
  for (int64_t i = 0; i < count; ++i) {
    Map<MatrixXd> matrix(matrices + i * n * n, n, n);
    copy = matrix.transpose();
    solver.compute(copy, Eigen::ComputeFullU | Eigen::ComputeFullV);
    matrix = solver.matrixV();
    Map<MatrixXd>(u + i * n * n, n, n) = solver.matrixU().transpose();
    std::copy_n(solver.singularValues().data(), n, values + i * n);
  }
}

}  // namespace tapegrad::cpu
