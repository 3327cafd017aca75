#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/linalg.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include "ops/matrices.hpp"

namespace tapegrad::linalg {
namespace {

// b·u⁻ᵀ for an upper triangular u.
Tensor over_transposed(std::string_view op, const Tensor& b, const Tensor& u) {
  return transposed(substitute(op, u, transposed(b), {.upper = true}));
}

// The symmetric matrix that has the upper triangle of x.
Tensor mirror_upper(const Tensor& x) { return triu(x) + transposed(triu(x, 1)); }

Tensor minus_transposed(const Tensor& x) { return x - transposed(x); }

// x / divisor, for an x whose diagonal is zero and is to stay so.
Tensor divide_off_diagonal(const Tensor& x, const Tensor& divisor) {
  return x / where(eye(x.size(-1), x.dtype()) == 1, 1, divisor);
}

Tensor gaps_between(const Tensor& values) { return unsqueeze(values, -2) - unsqueeze(values, -1); }

// The gradient of the first `count` columns of a square basis. The rest only complete it.
Tensor determined_columns(std::string_view op, const Tensor& g, int64_t count,
                          std::string_view remedy) {
  if (g.size(-1) == count) return g;
  if (any(slice(g, -1, count) != 0).item<bool>()) {
    fail(op,
         "the loss uses vectors beyond the first {}, which are not unique and have no gradient; "
         "pass {}",
         count, remedy);
  }
  return slice(g, -1, 0, count);
}

std::vector<Tensor> qr_gradient(const Backward& backward) {
  constexpr std::string_view op = "linalg::qr";
  const int64_t m = backward.outputs[0].size(-2), n = backward.outputs[1].size(-1);
  const int64_t k = std::min(m, n);
  const Tensor q = slice(backward.outputs[0], -1, 0, k), r = slice(backward.outputs[1], -2, 0, k);
  const Tensor q_gradient = determined_columns(op, backward.gradients[0], k, "QrMode::reduced");
  const Tensor r_gradient = slice(backward.gradients[1], -2, 0, k);
  const Tensor mixed = matmul(r_gradient, transposed(r)) - matmul(transposed(q), q_gradient);
  if (m >= n) return {over_transposed(op, matmul(q, mirror_upper(mixed)) + q_gradient, r)};
  // Q depends on the first m columns alone.
  const Tensor leading = over_transposed(op, tril(minus_transposed(mixed)), slice(r, -1, 0, m));
  return {matmul(q, r_gradient - pad(leading, {0, n - m}))};
}

// In eigh and svd, each output is an op of its own on one decomposition. Where values repeat, the
// vectors' rule divides by zero, so it must run only if they are used. A joint rule could not tell
// that from a gradient that happens to be zero, where the true derivative is unknown.
struct EighOps {
  Tensor values() const {
    return record({"linalg::eigh", {{"output", "values"}, {"upper", upper}}}, parts[0].alias(),
                  wrt(a, [*this](const Tensor& g) {
                    const Tensor v = vectors();
                    return matmul(v * unsqueeze(g, -2), transposed(v));
                  }));
  }

  Tensor vectors() const {
    return record({"linalg::eigh", {{"output", "vectors"}, {"upper", upper}}}, parts[1].alias(),
                  wrt(a, [*this](const Tensor& g, const Tensor& v) {
                    const Tensor rotation = minus_transposed(matmul(transposed(v), g)) / 2;
                    const Tensor inner = divide_off_diagonal(rotation, gaps_between(values()));
                    return matmul(v, matmul(inner, transposed(v)));
                  }));
  }

  Tensor a;
  std::vector<Tensor> parts;
  bool upper;
};

// For at least as many rows as columns.
struct SvdOps {
  Tensor s() const {
    return record(
        {"linalg::svd", {{"output", "s"}}}, parts[1].alias(),
        wrt(a, [*this](const Tensor& g) { return matmul(reduced(u()), unsqueeze(g, -1) * vh()); }));
  }

  Tensor u() const {
    const auto rule = [*this](const Tensor& whole_gradient, const Tensor& whole) {
      const Tensor left = reduced(whole), values = s();
      const Tensor g =
          determined_columns("linalg::svd", whole_gradient, a.size(-1), "full_matrices = false");
      const Tensor within_span = matmul(transposed(left), g);
      Tensor sum = matmul(left, rotation_gradient(within_span, values));
      if (a.size(-2) > a.size(-1)) sum += (g - matmul(left, within_span)) / unsqueeze(values, -2);
      return matmul(sum, vh());
    };
    return record({"linalg::svd", {{"output", "u"}}}, parts[0].alias(), wrt(a, rule));
  }

  Tensor vh() const {
    return record({"linalg::svd", {{"output", "vh"}}}, parts[2].alias(),
                  wrt(a, [*this](const Tensor& g, const Tensor& right) {
                    const Tensor inner = rotation_gradient(matmul(right, transposed(g)), s());
                    return matmul(reduced(u()), matmul(transposed(inner), right));
                  }));
  }

  Tensor reduced(const Tensor& left) const { return slice(left, -1, 0, a.size(-1)); }

  // The usual divisor, a difference of squares, is split so that it cannot overflow.
  static Tensor rotation_gradient(const Tensor& projected, const Tensor& values) {
    const Tensor rotation = minus_transposed(projected) / 2;
    return divide_off_diagonal(rotation, gaps_between(values)) +
           divide_off_diagonal(rotation, unsqueeze(values, -2) + unsqueeze(values, -1));
  }

  Tensor a;
  std::vector<Tensor> parts;
};

}  // namespace

Tensor cholesky(const Tensor& a, SymmetricOptions options) {
  static constexpr std::string_view op = "linalg::cholesky";
  require_square(op, a);
  const auto flipped = [&](const Tensor& x) {
    return options.upper ? x : kernels::transpose(x, -2, -1);
  };
  return record({op, {{"upper", options.upper}}},
                kernels::contiguous(flipped(kernels::cholesky_upper(flipped(a)))),
                wrt(a, [options](const Tensor& g, const Tensor& factor) {
                  const Tensor u = options.upper ? factor : transposed(factor);
                  const Tensor inner = matmul(options.upper ? g : transposed(g), transposed(u));
                  const Tensor half = substitute(op, u, mirror_upper(inner) / 2, {.upper = true});
                  // The result is symmetric, so it need not be transposed back.
                  return substitute(op, u, transposed(half), {.upper = true});
                }));
}

Qr qr(const Tensor& a, QrMode mode) {
  require_matrices("linalg::qr", a);
  const bool complete = mode == QrMode::complete;
  const auto parts =
      record({"linalg::qr", {{"complete", complete}}}, kernels::qr(a, complete), {a}, qr_gradient);
  return {parts[0], parts[1]};
}

Eigh eigh(const Tensor& a, SymmetricOptions options) {
  require_square("linalg::eigh", a);
  const EighOps ops{a, kernels::eigh(options.upper ? kernels::transpose(a, -2, -1) : a),
                    options.upper};
  return {ops.values(), ops.vectors()};
}

Svd svd(const Tensor& a, Flag full_matrices) {
  require_matrices("linalg::svd", a);
  if (a.size(-2) < a.size(-1)) {
    const auto [v, s, uh] = svd(transposed(a), full_matrices);
    return {contiguous(transposed(uh)), s, contiguous(transposed(v))};
  }
  const SvdOps ops{a, kernels::svd(a, full_matrices)};
  return {ops.u(), ops.s(), ops.vh()};
}

}  // namespace tapegrad::linalg
