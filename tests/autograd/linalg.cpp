// What the rows of linalg_table.cpp are too small or too regular to show.
#include <tapegrad/autograd.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

constexpr DType f64 = DType::f64;

Tensor transposed(const Tensor& a) { return transpose(a, -2, -1); }
double tolerance_of(const Tensor& a) { return a.dtype() == f64 ? 1e-11 : 2e-4; }

void check_orthonormal(const Tensor& columns) {
  const Tensor gram = matmul(transposed(columns), columns);
  check_close(gram, expand(eye(gram.size(-1)), gram.shape()), tolerance_of(columns));
}

// QR, SVD and eigh must give back `a`, which they see multiplied by `scale`.
void check_factorisations(const Tensor& a, double scale = 1) {
  const int64_t k = std::min(a.size(-2), a.size(-1));
  for (const bool is_full : {false, true}) {
    const auto [q, r] =
        linalg::qr(a * scale, is_full ? linalg::QrMode::complete : linalg::QrMode::reduced);
    CHECK(q.size(-1) == (is_full ? a.size(-2) : k));
    check_orthonormal(q);
    check_equal(r, triu(r));
    check_close(matmul(q, r / scale), a, tolerance_of(a));

    const auto [u, s, vh] = linalg::svd(a * scale, is_full);
    CHECK(u.size(-1) == q.size(-1));
    CHECK(vh.size(-2) == (is_full ? a.size(-1) : k));
    check_orthonormal(u);
    check_orthonormal(transposed(vh));
    CHECK(all(slice(s, -1, 0, -1) >= slice(s, -1, 1)).item<bool>());
    check_close(matmul(slice(u, -1, 0, k) * unsqueeze(s / scale, -2), slice(vh, -2, 0, k)), a,
                tolerance_of(a));
  }
  const Tensor gram = matmul(a, transposed(a));
  const auto [values, vectors] = linalg::eigh(gram * scale);
  check_orthonormal(vectors);
  check_close(matmul(vectors * unsqueeze(values / scale, -2), transposed(vectors)), gram,
              tolerance_of(a));
}

Tensor product_and_gradients(const Tensor& indices, const Tensor& values, const Tensor& dense,
                             bool as_dense) {
  Tape tape;
  tape.watch(values);
  tape.watch(dense);
  const SparseMatrix sparse = sparse_coo_tensor(indices, values, {210, 200});
  const Tensor product = as_dense ? matmul(sparse.to_dense(), dense) : matmul(sparse, dense);
  const Gradients gradients = tape.gradients(sum(sin(product)));
  return cat({flatten(product), gradients[values], flatten(gradients[dense])});
}

}  // namespace

TEST_CASE("linalg: solvers hold across block boundaries") {
  manual_seed(1);
  const DType dtype = GENERATE(DType::f32, DType::f64);
  const int64_t n = GENERATE(1, 16, 17, 33, 70);
  CAPTURE(dtype, n);
  // An orthogonal matrix needs pivoting, and loses no digits.
  const Tensor q = linalg::qr(randn({2, n, n}, dtype)).q, b = randn({2, n, 19}, dtype);
  const Tensor scales = 1 + rand({n}, dtype), a = q * scales, gram = matmul(a, transposed(a));
  const double tolerance = tolerance_of(a);
  for_each_instruction_set([&] {
    check_close(matmul(a, linalg::solve(a, b)), b, tolerance);
    check_close(matmul(linalg::solve(a, transposed(b), {.left = false}), a), transposed(b),
                tolerance);
    check_close(linalg::inv(a), transposed(q / scales), tolerance);
    check_close(logdet(gram), expand(2 * sum(log(scales)), {2}), tolerance);
    const Tensor l = linalg::cholesky(gram), u = transposed(l);
    check_equal(l, tril(l));
    check_close(matmul(l, u), gram, tolerance);
    check_close(matmul(l, linalg::solve_triangular(l, b, {.upper = false})), b, tolerance);
    check_close(matmul(u, linalg::solve_triangular(u, b, {.upper = true})), b, tolerance);
  });
}

TEST_CASE("linalg: factorisations rebuild their input at any shape, rank and scale") {
  manual_seed(2);
  const DType dtype = GENERATE(DType::f32, DType::f64);
  for (const Shape& shape : {Shape{1, 1}, Shape{2, 40, 35}, Shape{18, 37}, Shape{33, 1},
                             Shape{0, 5, 5}, Shape{3, 0}, Shape{2, 0, 3}}) {
    CAPTURE(dtype, shape);
    check_factorisations(randn(shape, dtype));
  }
  check_factorisations(zeros({20, 20}, dtype));
  check_factorisations(ones({40, 36}, dtype));
  check_factorisations(eye(20, dtype));
  check_factorisations(matmul(randn({20, 2}, dtype), randn({2, 20}, dtype)));
  for (const double scale : {dtype == f64 ? 1e200 : 1e25, dtype == f64 ? 1e-200 : 1e-25})
    check_factorisations(randn({7, 6}, dtype), scale);
}

TEST_CASE("linalg: small singular values are not lost to the large ones") {
  manual_seed(3);
  const Tensor s = pow(10, -arange(12, f64));
  const Tensor a =
      matmul(linalg::qr(randn({12, 12}, f64)).q * s, linalg::qr(randn({12, 12}, f64)).q);
  check_close(linalg::svd(a).s, s, 1e-14);
}

TEST_CASE("linalg: results do not depend on the thread count") {
  manual_seed(4);
  for (const Tensor& a : {randn({40, 9, 9}), randn({70, 70})}) {
    const auto compute = [&] {
      const Tensor gram = matmul(a, transposed(a)) + eye(a.size(-1));
      return stack({linalg::inv(a), linalg::cholesky(gram), linalg::qr(a).q,
                    linalg::eigh(gram).eigenvectors, linalg::svd(a).vh});
    };
    check_equal(with_threads(4, compute), with_threads(1, compute));
  }
}

TEST_CASE("linalg: determinants of singular and reflecting matrices") {
  const Tensor a = tensor({{{2, 0}, {0, 4}}, {{0, 1}, {1, 0}}, {{1, 2}, {2, 4}}}, f64);
  check_close(logdet(a), tensor({std::log(8.0), NAN, -INFINITY}, f64), 1e-15);
  check_equal(linalg::slogdet(a).sign, tensor({1, -1, 0}, f64));
  check_equal(logdet(zeros({0, 0})), zeros({}));
  // The singular matrix is not used, so it gets zeros.
  check_equal(grad([](const Tensor& x) { return logdet(x)[0]; })(a),
              tensor({{{0.5, 0}, {0, 0.25}}, {{0, 0}, {0, 0}}, {{0, 0}, {0, 0}}}, f64));
}

TEST_CASE("linalg: repeated values have gradients if their vectors are not used") {
  const Tensor identity = eye(3, f64);
  check_close(grad([](const Tensor& x) { return sum(linalg::eigh(x).eigenvalues); })(identity),
              identity, 1e-15);
  check_close(
      grad([](const Tensor& x) { return sum(square(linalg::svd(x).s)); })(ones({4, 3}, f64)),
      full({4, 3}, 2, f64), 1e-14);
}

TEST_CASE("linalg: the vectors of repeated values give NaN, not a wrong gradient") {
  const auto matrix_log = [](const Tensor& x) {
    const auto [values, vectors] = linalg::eigh(x);
    return sum(matmul(vectors * log(values), transposed(vectors)));
  };
  CHECK(std::isnan(sum(grad(matrix_log)(eye(2, f64))).item<double>()));
}

TEST_CASE("linalg: a zero singular value spoils the gradient of U alone") {
  const Tensor a = tensor({{2, 0}, {1, 0}, {0, 0}}, f64);
  const auto rebuilt = [](const Tensor& x) {
    const auto [u, s, vh] = linalg::svd(x, false);
    return sum(matmul(u * s, vh));
  };
  CHECK(std::isnan(sum(grad(rebuilt)(a)).item<double>()));
  const auto principal_axis = [](const Tensor& x) { return square(sum(linalg::svd(x).vh[0])); };
  gradcheck(principal_axis, a, {.order = 1});
}

TEST_CASE("linalg: third derivatives") {
  manual_seed(5);
  const auto f = [](const Tensor& x) {
    const Tensor gram = matmul(x, transposed(x));
    return logdet(gram) + sum(linalg::solve(x, gram) * linalg::cholesky(gram)) +
           sum(sin(linalg::svd(x).s) * linalg::eigh(gram).eigenvalues) + sum(linalg::qr(x).q);
  };
  gradcheck(f, tensor({{2, 0.5}, {-0.3, 1}}, f64), {.order = 3});
}

TEST_CASE("linalg: bad input is refused with its cause") {
  const Tensor singular = tensor({{49.0, 49.0}, {49.0, 49.0}}), b = ones({2, 1});
  CHECK_THROWS_WITH(linalg::solve(singular, b), mentions("the matrix is singular"));
  CHECK_THROWS_WITH(linalg::inv(stack({eye(2), singular})),
                    mentions("matrix [1] of the batch is singular"));
  CHECK_THROWS_WITH(linalg::solve_triangular(triu(singular, 1), b, {.upper = true}),
                    mentions("singular"));
  CHECK_THROWS_WITH(linalg::cholesky(tensor({{1.0, 2.0}, {2.0, 1.0}})),
                    mentions("not positive definite: pivot 1 is -3"));
  CHECK_THROWS_WITH(linalg::cholesky(singular * NAN), mentions("not positive definite"));
  CHECK_THROWS_WITH(linalg::eigh(singular * NAN), mentions("NaN or an infinity"));
  CHECK_THROWS_WITH(linalg::svd(singular * INFINITY), mentions("NaN or an infinity"));
  CHECK_THROWS_WITH(linalg::inv(b), mentions("square"));
  CHECK_THROWS_WITH(linalg::qr(ones({3})), mentions("expected a matrix"));
  CHECK_THROWS_WITH(logdet(eye(2, DType::i64)), mentions("i64"));
  CHECK_THROWS_WITH(linalg::solve(eye(3), b), mentions("3 rows"));
  CHECK_THROWS_WITH(grad([](const Tensor& x) { return sum(linalg::svd(x).u); })(b),
                    mentions("full_matrices = false"));
  CHECK_THROWS_WITH(
      grad([](const Tensor& x) { return sum(linalg::qr(x, linalg::QrMode::complete).q); })(b),
      mentions("QrMode::reduced"));
}

TEST_CASE("sparse: products equal dense ones, with the same bits on any thread count") {
  manual_seed(6);
  // Half of the entries share one row, and the last rows are empty.
  const Tensor indices =
      randint(0, 200, {2, 3000}) * stack({arange(3000) < 1500, arange(3000) >= 0});
  const Tensor values = randn({3000}, f64), dense = randn({200, 19}, f64);
  const auto compute = [&] { return product_and_gradients(indices, values, dense, false); };
  check_close(compute(), product_and_gradients(indices, values, dense, true), 1e-10);
  check_equal(with_threads(4, compute), with_threads(1, compute));
}

TEST_CASE("sparse: empty matrices work, and bad input is refused") {
  const SparseMatrix empty = sparse_coo_tensor(zeros({2, 0}, DType::i64), zeros({0}), {3, 2});
  check_equal(matmul(empty, ones({2, 4})), zeros({3, 4}));
  CHECK_THROWS_WITH(matmul(empty, ones({3, 4})), mentions("cannot multiply sparse [3, 2]"));
  CHECK_THROWS_WITH(empty.with_values(ones({1})), mentions("0 entries"));
  const Tensor indices = tensor({{0, 1}, {1, 2}});
  CHECK_THROWS_WITH(sparse_coo_tensor(indices, ones({2}), {3, 2}),
                    mentions("entry 1 is at [1, 2]"));
  CHECK_THROWS_WITH(sparse_coo_tensor(indices, ones({2}), {3, int64_t{1} << 40}),
                    mentions("too large"));
  CHECK_THROWS_WITH(sparse_coo_tensor(ones({2, 2}), ones({2}), {3, 2}), mentions("i64"));
}

TEST_CASE("ctc_loss: the gradient is that of the log-probabilities themselves") {
  manual_seed(7);
  const auto loss = [](const Tensor& x) {
    return ctc_loss(x, tensor({1, 2}), tensor({4}), tensor({2}));
  };
  gradcheck(loss, randn({4, 3}, f64));
}

TEST_CASE("ctc_loss: impossible alignments, and padding that holds NaN") {
  const auto loss_for = [](const Tensor& targets, int64_t steps) -> TensorFunction {
    return [=](const Tensor& x) {
      return ctc_loss(x, targets, tensor(steps), tensor(targets.numel()),
                      {.reduction = Reduction::sum});
    };
  };
  // Only "1, blank" is possible, with a chance of a half.
  const Tensor x = log(tensor({{0.5, 0.5}, {1, 0}, {NAN, NAN}}, f64));
  check_close(loss_for(tensor({1}), 2)(x), tensor(std::log(2.0), f64), 1e-15);
  check_close(grad(loss_for(tensor({1}), 2))(x), tensor({{0, -1}, {-1, 0}, {0, 0}}, f64), 1e-15);
  check_equal(loss_for(tensor({1, 1}), 2)(x), tensor(INFINITY, f64));
  check_equal(loss_for(tensor({1}), 0)(x), tensor(INFINITY, f64));
  check_equal(grad(loss_for(tensor({1, 1}), 2))(x), zeros_like(x));
  CHECK(std::isnan(loss_for(tensor({1}), 3)(x).item<double>()));
}

TEST_CASE("ctc_loss: a long sequence keeps its digits in f32") {
  manual_seed(8);
  const Tensor x = log_softmax(randn({600, 2, 5}), -1), targets = randint(1, 5, {2, 40});
  const TensorFunction gradient = grad([&](const Tensor& log_probs) {
    return ctc_loss(log_probs, targets, tensor({600, 500}), tensor({40, 30}),
                    {.reduction = Reduction::sum});
  });
  check_close(gradient(x), gradient(to(x, f64)), 1e-4);
  const auto compute = [&] { return gradient(x); };
  check_equal(with_threads(4, compute), with_threads(1, compute));
}

TEST_CASE("ctc_loss: bad input is refused with its cause") {
  const Tensor x = zeros({4, 1, 3}), steps = tensor({4}), length = tensor({2});
  CHECK_THROWS_WITH(ctc_loss(x, tensor({1, 0}), steps, length), mentions("holds the blank"));
  CHECK_THROWS_WITH(ctc_loss(x, tensor({1, 3}), steps, length), mentions("label 3"));
  CHECK_THROWS_WITH(ctc_loss(x, tensor({1, 2, 1}), steps, length), mentions("add up to 2"));
  CHECK_THROWS_WITH(ctc_loss(x, tensor({1, 2}), steps + 1, length),
                    mentions("input_lengths holds 5"));
  CHECK_THROWS_WITH(ctc_loss(x, tensor({1}), steps, length), mentions("target_lengths holds 2"));
  CHECK_THROWS_WITH(ctc_loss(x, tensor({1, 2}), steps, length, {.blank = 3}), mentions("blank 3"));
  CHECK_THROWS_WITH(ctc_loss(transpose(x, 0, 1), tensor({1, 2}), steps, length),
                    mentions("[T, N, C]"));
}
