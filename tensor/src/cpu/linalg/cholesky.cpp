#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/linalg.hpp>

#include <cmath>

#include "cpu/linalg/batch.hpp"
#include "cpu/linalg/blocks.hpp"

namespace tapegrad::kernels {
namespace {

using namespace cpu;

// Replaces `u` with its factor, and stops at the first pivot that is not positive.
template <class T>
void factor(const Matrix<T>& u) {
  const int64_t n = u.rows;
  for (int64_t first = 0; first < n; first += 2 * block_size) {
    const int64_t height = std::min(2 * block_size, n - first);
    const Matrix<const T> above = as_const(u.block(0, first, first, n - first));
    subtract_product(u.block(first, first, height, n - first),
                     above.block(0, 0, first, height).transposed(), above);
    for (int64_t j = first; j < first + height; ++j) {
      T* row = u.at(j, 0);
      update_row<T>(
          {row + j, as_const(u.block(first, j, j - first, n - j)), u.at(first, j), u.row_stride});
      if (!(row[j] > 0)) return;
      row[j] = std::sqrt(row[j]);
      const T scale = 1 / row[j];
      for (int64_t i = j + 1; i < n; ++i) row[i] *= scale;
      std::fill_n(row, j, 0);
    }
  }
}

}  // namespace

Tensor cholesky_upper(const Tensor& a) {
  Tensor u = clone(a);
  with_floating_type(a.dtype(), [&]<class T>() {
    const Matrices<T> factors(u);
    for_each_matrix(u, [&](int64_t i) { factor(factors[i]); });

    const int64_t n = a.size(-1), count = n == 0 ? 0 : batch_shape(a).numel();
    for (int64_t i = 0; i < count; ++i) {
      const Matrix<T> m = factors[i];
      for (int64_t j = 0; j < n; ++j) {
        if (*m.at(j, j) > 0) continue;
        fail("linalg::cholesky", "{} is not positive definite: pivot {} is {}", matrix_name(a, i),
             j, *m.at(j, j));
      }
    }
  });
  return u;
}

}  // namespace tapegrad::kernels
