#pragma once

#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/kernels/linalg.hpp>
#include <tapegrad/tensor/print.hpp>

// What solvers and factorisations share.
namespace tapegrad::linalg {

inline Tensor transposed(const Tensor& a) { return transpose(a, -2, -1); }

inline void require_matrices(std::string_view op, const Tensor& a) {
  require_floating(op, a);
  if (a.dim() < 2) fail(op, "expected a matrix or a batch of them, not {}", a.shape());
}

inline void require_square(std::string_view op, const Tensor& a) {
  require_matrices(op, a);
  if (a.size(-2) != a.size(-1)) fail(op, "expected square matrices, not {}", a.shape());
}

/// The x of a·x = b, for shapes that are known to fit. Throws from `op` if `a` is singular.
Tensor substitute(std::string_view op, const Tensor& a, const Tensor& b,
                  kernels::TriangularForm triangle);

}  // namespace tapegrad::linalg
