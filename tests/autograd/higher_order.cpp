#include <tapegrad/autograd.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

Tensor cube(const Tensor& t) {
  return record("cube", elementwise(t, [](auto v) { return v * v * v; }),
                wrt(t, [t](const Tensor& g) { return 3 * g * t * t; }));
}

TensorFunction slope_of(const TensorFunction& f) {
  return grad([f](const Tensor& t) { return sum(f(t)); });
}

}  // namespace

TEST_CASE("grad nests to any order") {
  const Tensor x = tensor({1.0, 2.0});
  check_equal(slope_of(cube)(x), tensor({3.0, 12.0}));
  check_equal(slope_of(slope_of(cube))(x), tensor({6.0, 12.0}));
  check_equal(slope_of(slope_of(slope_of(cube)))(x), tensor({6.0, 6.0}));
  check_equal(slope_of(slope_of(slope_of(slope_of(cube))))(x), zeros({2}));
}

TEST_CASE("grad differentiates by its argument alone") {
  const Tensor w = parameter(tensor({1.0, 2.0}));
  check_equal(grad([&](const Tensor& t) { return sum(t * w); })(w), w);
}

TEST_CASE("an outer tape sees through grad to the parameters") {
  const Tensor w = parameter(tensor(3.0));
  Tape tape;
  const Tensor slope = grad([&](const Tensor& t) { return w * w * t * t; })(tensor(2.0));
  CHECK(tape.gradients(slope)[w].item<float>() == 24);
}

TEST_CASE("the second derivative of a linear function is zero") {
  const Tensor x = ones({3});
  Tape outer;
  outer.watch(x);
  Tape inner;
  inner.watch(x);
  const Tensor first = inner.gradients(sum(3 * x))[x];
  check_equal(outer.gradients(sum(first))[x], zeros({3}));
}

TEST_CASE("gradcheck passes right rules and names the worst element of wrong ones") {
  const Tensor x = tensor({{0.5, 1.0}, {3.0, 0.1}}, DType::f64);
  CHECK_NOTHROW(gradcheck(cube, x));

  const auto wrong_where_large = [](const Tensor& t) {
    return record("square", t * t,
                  wrt(t, [t](const Tensor& g) { return 2 * g * where(t > 2, t + 1, t); }));
  };
  CHECK_THROWS_WITH(gradcheck(wrong_where_large, x),
                    mentions("order 1") && mentions("[1, 0] of input 0"));

  const auto right_only_once = [](const Tensor& t) {
    return record("square", t * t, wrt(t, [t](const Tensor& g) { return 2 * g * detach(t); }));
  };
  CHECK_THROWS_WITH(gradcheck(right_only_once, x), mentions("order 2"));
  CHECK_THROWS_WITH(gradcheck(cube, ones({2})), mentions("f64"));
}

TEST_CASE("gradcheck covers the parameters that a function uses") {
  const Tensor w = parameter(randn({3, 4}, DType::f64));
  const Tensor x = randn({5, 4}, DType::f64);
  CHECK_NOTHROW(gradcheck(
      [&](const Tensor& t) {
        return cross_entropy(dropout(tanh(linear(t, w))), tensor({0, 1, 2, -100, 1}));
      },
      x));
  const auto wrong_for_w = [&](const Tensor& t) {
    return t + sum(record("wrong", 2 * w, wrt(w, std::identity())));
  };
  CHECK_THROWS_WITH(gradcheck(wrong_for_w, x), mentions("a parameter [3, 4]"));
}

TEST_CASE("a rule that gives the wrong shape is named") {
  const Tensor w = parameter(ones({3}));
  Tape tape;
  const Tensor y = record("mine", w, wrt(w, [](const Tensor&) { return ones({2}); }));
  CHECK_THROWS_WITH(tape.gradients(sum(y)),
                    mentions("mine: its rule gave a gradient [2] for input 0 of shape [3]"));
}
