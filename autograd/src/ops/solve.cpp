#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/linalg.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/create.hpp>

#include <cmath>

#include "ops/matrices.hpp"
#include "ops/pointwise.hpp"

namespace tapegrad {
namespace linalg {
namespace {

void require_system(std::string_view op, const Tensor& a, const Tensor& b, bool left) {
  require_same_dtype(op, a, b);
  if (b.dim() < 2 || b.size(left ? -2 : -1) != a.size(-1)) {
    fail(op, "b must hold matrices of {} {} for a of {}, but is {}", a.size(-1),
         left ? "rows" : "columns", a.shape(), b.shape());
  }
  broadcast_shapes(op, a.shape().subrange(0, a.dim() - 2), b.shape().subrange(0, b.dim() - 2));
}

kernels::Lu factor_invertible(std::string_view op, const Tensor& a) {
  kernels::Lu lu = kernels::lu(a);
  kernels::require_nonzero_diagonal(op, lu.factors);
  return lu;
}

// Derivatives of every order reuse `lu`, the factors of `a`.
Tensor solve_factored(const Tensor& a, const kernels::Lu& lu, const Tensor& b, bool is_transposed) {
  const auto rule = [a, lu, is_transposed](const Backward& backward) {
    const Tensor &x = backward.output,
                 b_gradient = solve_factored(a, lu, backward.gradient, !is_transposed);
    if (!backward.wanted[0]) return std::vector{Tensor(), b_gradient};
    return std::vector{
        is_transposed ? matmul(x, transposed(-b_gradient)) : matmul(-b_gradient, transposed(x)),
        b_gradient};
  };
  return record({"linalg::solve", {{"transposed", is_transposed}}},
                kernels::lu_solve(lu, b, is_transposed), {a, b}, rule);
}

Tensor invert_factored(const Tensor& a, const kernels::Lu& lu) {
  return record("linalg::inv", kernels::lu_solve(lu, eye(a.size(-1), a.dtype()), false),
                wrt(a, [](const Tensor& g, const Tensor& inverse) {
                  return -matmul(transposed(inverse), matmul(g, transposed(inverse)));
                }));
}

SignAndLogDet log_determinant(std::string_view op, const Tensor& a) {
  require_square(op, a);
  const kernels::Lu lu = kernels::lu(a);
  const auto rule = [a, lu](const Backward& backward) {
    const Tensor g = unsqueeze(unsqueeze(backward.gradients[1], -1), -1);
    return std::vector{times(expand(g, a.shape()), transposed(invert_factored(a, lu)))};
  };
  const auto parts = record(op, kernels::slogdet(lu), {a}, rule, {.keep_outputs = false});
  return {parts[0], parts[1]};
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b, SolveOptions options) {
  constexpr std::string_view op = "linalg::solve";
  require_square(op, a);
  if (b.dim() == 1 || b.shape() == a.shape().subrange(0, a.dim() - 1)) {
    const int axis = options.left ? -1 : -2;
    return squeeze(solve(a, unsqueeze(b, axis), options), axis);
  }
  require_system(op, a, b, options.left);
  const kernels::Lu lu = factor_invertible(op, a);
  if (options.left) return solve_factored(a, lu, b, false);
  return contiguous(transposed(solve_factored(a, lu, transposed(b), true)));
}

Tensor substitute(std::string_view op, const Tensor& a, const Tensor& b,
                  kernels::TriangularForm triangle) {
  if (!triangle.unit_diagonal) kernels::require_nonzero_diagonal(op, a);
  const auto rule = [op, a, triangle](const Backward& backward) {
    const Tensor b_gradient =
        substitute(op, transposed(a), backward.gradient, {!triangle.upper, triangle.unit_diagonal});
    if (!backward.wanted[0]) return std::vector{Tensor(), b_gradient};
    const Tensor whole = matmul(-b_gradient, transposed(backward.output));
    const int offset = triangle.unit_diagonal ? 1 : 0;
    return std::vector{triangle.upper ? triu(whole, offset) : tril(whole, -offset), b_gradient};
  };
  return record({"linalg::solve_triangular",
                 {{"upper", triangle.upper}, {"unitriangular", triangle.unit_diagonal}}},
                kernels::solve_triangular(a, b, triangle), {a, b}, rule);
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, SolveTriangularOptions options) {
  constexpr std::string_view op = "linalg::solve_triangular";
  require_square(op, a);
  require_system(op, a, b, options.left);
  if (options.left) return substitute(op, a, b, {options.upper, options.unitriangular});
  return contiguous(transposed(
      substitute(op, transposed(a), transposed(b), {!options.upper, options.unitriangular})));
}

Tensor inv(const Tensor& a) {
  require_square("linalg::inv", a);
  return invert_factored(a, factor_invertible("linalg::inv", a));
}

SignAndLogDet slogdet(const Tensor& a) { return log_determinant("linalg::slogdet", a); }

}  // namespace linalg

Tensor logdet(const Tensor& a) {
  const auto [sign, logabsdet] = linalg::log_determinant("logdet", a);
  return masked_fill(logabsdet, sign < 0, NAN);
}

}  // namespace tapegrad
