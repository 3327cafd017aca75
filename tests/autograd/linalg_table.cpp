#include <tapegrad/autograd.hpp>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

Tensor joined(Tensors parts) {
  for (Tensor& part : parts) part = flatten(part);
  return cat(parts);
}

Tensor symmetric(In a) { return a + transpose(a, -2, -1); }
Tensor first_row(In a) { return slice(a, -2, 0, 1); }

Tensor qr_parts(In a) {
  const auto [q, r] = linalg::qr(a);
  return joined({q, r});
}

// Here and below, each vector is multiplied by an element of itself to cancel its arbitrary sign.
Tensor eigh_parts(In a) {
  const auto [values, vectors] = linalg::eigh(symmetric(a));
  return joined({values, vectors * first_row(vectors)});
}

template <bool full_matrices>
Tensor svd_parts(In a) {
  const auto [all_u, s, all_vh] = linalg::svd(a, full_matrices);
  const Tensor u = slice(all_u, -1, 0, s.size(-1)), vh = slice(all_vh, -2, 0, s.size(-1));
  return joined({u * first_row(u), s, vh * transpose(first_row(u), -2, -1)});
}

Tensor solve(In a, In b) { return linalg::solve(a, b); }

Tensor sparse_matmul(In values, In dense, In indices) {
  return matmul(sparse_coo_tensor(indices, values, {4, 3}), dense);
}

Tensor ctc(const Tensors& in, CtcLossOptions options) {
  return ctc_loss(log_softmax(in[0], -1), in[1], in[2], in[3], options);
}

}  // namespace

TEST_CASE("linear algebra, sparse products and ctc_loss match PyTorch and finite differences") {
  using linalg::solve_triangular;
  // clang-format off
  check_table("linalg_table", {
    {"solve", solve},
    {"solve broadcast", solve},
    {"solve vector", solve},
    {"solve vectors", solve},
    {"solve right", [](In a, In b) { return linalg::solve(a, b, {.left = false}); }},
    {"solve empty", solve},
    {"solve_triangular lower", [](In a, In b) { return solve_triangular(a, b, {.upper = false}); }},
    {"solve_triangular upper", [](In a, In b) { return solve_triangular(a, b, {.upper = true}); }},
    {"solve_triangular right", [](In a, In b) {
      return solve_triangular(a, b, {.upper = true, .left = false}); }},
    {"solve_triangular unit", [](In a, In b) {
      return solve_triangular(a, b, {.upper = false, .unitriangular = true}); }},
    {"inv", linalg::inv},
    {"logdet", logdet},
    {"slogdet", [](In a) {
      const auto [sign, logabsdet] = linalg::slogdet(a);
      return joined({sign, logabsdet}); }},
    {"cholesky", [](In a) { return linalg::cholesky(symmetric(a)); }},
    {"cholesky upper", [](In a) { return linalg::cholesky(symmetric(a), {.upper = true}); }},
    {"cholesky of one triangle", [](In a) { return linalg::cholesky(a); }},
    {"cholesky of the other", [](In a) { return linalg::cholesky(a, {.upper = true}); }},
    {"eigh", eigh_parts},
    {"eigh of one triangle", [](In a) { return linalg::eigh(a).eigenvalues; }},
    {"eigh of the other", [](In a) { return linalg::eigh(a, {.upper = true}).eigenvalues; }},
    {"qr square", qr_parts},
    {"qr tall", qr_parts},
    {"qr wide", qr_parts},
    {"svd square", svd_parts<false>},
    {"svd tall", svd_parts<false>},
    {"svd wide", svd_parts<false>},
    {"svd full", svd_parts<true>},
    {"sparse matmul", sparse_matmul},
    {"sparse times vector", sparse_matmul},
    {"sparse to_dense", [](In values, In indices) {
      return sparse_coo_tensor(indices, values, {4, 3}).transposed().to_dense(); }},
    {"ctc_loss", [](const Tensors& in) { return ctc(in, {}); }},
    {"ctc_loss joined", [](const Tensors& in) {
      return ctc(in, {.blank = 2, .reduction = Reduction::none}); }},
    {"ctc_loss zero_infinity", [](const Tensors& in) {
      return ctc(in, {.reduction = Reduction::sum, .zero_infinity = true}); }},
    {"ctc_loss unbatched", [](const Tensors& in) { return ctc(in, {.reduction = Reduction::none}); }},
  });
  // clang-format on
}
