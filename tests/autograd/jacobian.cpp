#include <tapegrad/autograd.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

Tensor central_difference(const TensorFunction& f, const Tensor& x, const Tensor& direction) {
  constexpr double step = 1e-6;
  return (f(x + step * direction) - f(x - step * direction)) / (2 * step);
}

// From [3, 4] to [3, 4], through fused kernels.
Tensor block(const Tensor& x) {
  const Tensor h = layer_norm(x, {4}, x[0]);
  return fuse([](auto a, auto b) { return a * sin(b); })(scaled_dot_product_attention(h, h, x), x);
}

}  // namespace

TEST_CASE("jacobian, hessian and jvp give the derivatives of a product and a quadratic form") {
  const Tensor a = tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}}), x = tensor({1.0, -1.0, 2.0});
  const auto product = [&](const Tensor& t) { return matmul(a, t); };
  check_equal(jacobian(product, x), a);
  check_equal(jvp(product, x, tensor({1.0, 0.0, 1.0})), tensor({4.0, 10.0}));
  check_equal(hessian([&](const Tensor& t) { return sum(square(product(t))); }, x),
              2 * matmul(transpose(a, 0, 1), a));
}

TEST_CASE("jacobian, hessian and jvp agree with finite differences through fused layers") {
  const Tensor x = randn({3, 4}, DType::f64), direction = randn({3, 4}, DType::f64);
  const Tensor change = central_difference(block, x, direction);
  check_close(jvp(block, x, direction), change, 1e-6);
  const Tensor j = jacobian(block, x);
  CHECK(j.shape() == Shape{3, 4, 3, 4});
  check_close(sum(j * direction, {2, 3}), change, 1e-6);

  const auto loss = [](const Tensor& t) { return sum(square(block(t))); };
  check_close(sum(hessian(loss, x) * direction, {2, 3}),
              central_difference(grad(loss), x, direction), 1e-6);
}

TEST_CASE("jvp is right where the weights of its inner gradient meet a slope of zero") {
  const auto f = [](const Tensor& t) { return sum(exp(t)[0] - exp(t)[1] * t[0]); };
  check_close(jvp(f, tensor({0.0, 0.0}), tensor({3.0, 5.0})), tensor(0.0), 1e-6);
  const auto normalized = [](const Tensor& t) { return softmax(2 * t, 0); };
  check_close(jvp(normalized, zeros({2}), tensor({1.0, 0.0})), tensor({0.5, -0.5}), 1e-6);
}

TEST_CASE("an outer tape differentiates jacobian, hessian and jvp") {
  const Tensor w = parameter(randn({2, 3}, DType::f64)), x = randn({3}, DType::f64);
  const auto f = [&](const Tensor& t) { return tanh(matmul(w, layer_norm(t, {3}))); };
  const GradcheckOptions once{.order = 1};
  CHECK_NOTHROW(gradcheck([&](const Tensor& t) { return jacobian(f, t); }, x, once));
  CHECK_NOTHROW(gradcheck([&](const Tensor& t) { return jvp(f, t, sin(t)); }, x, once));
  const auto loss = [&](const Tensor& t) { return sum(f(t)); };
  CHECK_NOTHROW(gradcheck([&](const Tensor& t) { return hessian(loss, t); }, x, once));

  const Tensor early = jacobian(f, x);
  Tape later;
  CHECK_THROWS_WITH(later.gradients(sum(early) + sum(w)), mentions("outside this tape"));
}

TEST_CASE("derivatives of constant, scalar and empty functions have the right shape") {
  const Tensor x = ones({2});
  const auto constant = [](const Tensor&) { return ones({3}); };
  check_equal(jacobian(constant, x), zeros({3, 2}));
  check_equal(jvp(constant, x, x), zeros({3}));
  check_equal(hessian([](const Tensor& t) { return sum(t); }, x), zeros({2, 2}));
  check_equal(jacobian(std::identity(), x), eye(2));
  check_equal(jacobian([](const Tensor& t) { return t * t; }, tensor(3.0)), tensor(6.0));
  check_equal(jacobian([](const Tensor& t) { return slice(t, 0, 2); }, x), zeros({0, 2}));
  CHECK_THROWS_WITH(jvp(constant, x, ones({3})), mentions("must have the shape"));
  CHECK_THROWS_WITH(hessian(constant, x), mentions("must be one number"));
}

TEST_CASE("jacobian keeps nothing of a row's backward pass") {
  std::vector<Tensor> passed;
  const auto f = [&](const Tensor& x) {
    const Tensor noted = record("noted", x, wrt(x, [&](const Tensor& g) {
                                  CHECK(std::ranges::all_of(passed, &Tensor::is_only_handle));
                                  return passed.emplace_back(g * x) / x;
                                }));
    return square(noted);
  };
  check_equal(jacobian(f, ones({4})), 2 * eye(4));
  CHECK(passed.size() == 4);
}
