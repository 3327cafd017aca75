// The inputs of each row, and PyTorch's side of it, are in tests/reference/math_table.py.
#include <tapegrad/autograd.hpp>

#include <cmath>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;
using distributions::Categorical;
using distributions::Normal;

namespace {

std::vector<Row> elementwise_rows() {
  return {
      {"relu6", [](In x) { return relu6(x); }},
      {"hardswish", [](In x) { return hardswish(x); }},
      {"hardsigmoid", [](In x) { return hardsigmoid(x); }},
      {"mish", [](In x) { return mish(x); }},
      {"logsigmoid", [](In x) { return logsigmoid(x); }},
      {"tan", [](In x) { return tan(x); }},
      {"atan", [](In x) { return atan(x); }},
      {"sinh", [](In x) { return sinh(x); }},
      {"cosh", [](In x) { return cosh(x); }},
      {"asin", [](In x) { return asin(x); }},
      {"acos", [](In x) { return acos(x); }},
      {"atanh", [](In x) { return atanh(x); }},
      {"lgamma", [](In x) { return lgamma(x); }},
      {"digamma", [](In x) { return digamma(x); }},
      {"round", [](In x) { return round(x); }},
      {"floor", [](In x) { return floor(x); }},
      {"ceil", [](In x) { return ceil(x); }},
      {"isnan", [](In x) { return isnan(x); }},
      {"isinf", [](In x) { return isinf(x); }},
      {"isfinite", [](In x) { return isfinite(x); }},
      {"log2", [](In x) { return log2(x); }},
      {"round to decimals", [](In x) { return round(x, 1) + round(x, -1); }},
      {"atan2", [](In y, In x) { return atan2(y, x); }},
      {"logaddexp", [](In a, In b) { return logaddexp(a, b); }},
      {"logaddexp of equals", [](In a, In b) { return logaddexp(a, b); }},
      {"remainder", [](In a, In b) { return remainder(a, b); }},
      {"lerp", [](In a, In b, In weight) { return lerp(a, b, weight); }},
      {"lerp by numbers", [](In a, In b) { return lerp(a, b, 0.25) * lerp(a, b, 0.75); }},
      {"prelu", [](In x, In weight) { return prelu(x, weight); }},
      {"prelu with one slope", [](In x, In weight) { return prelu(x, weight); }},
      {"nan_to_num", [](In x) { return nan_to_num(x, 1, 2, 3); }},
      {"relu6 at its corners", [](In x) { return relu6(x); }},
      {"hardswish at its corners", [](In x) { return hardswish(x); }},
      {"hardsigmoid at its corners", [](In x) { return hardsigmoid(x); }},
      {"mish and logsigmoid far out", [](In x) { return mish(x) + logsigmoid(x); }},
      {"asin and acos at their ends", [](In x) { return asin(x) - acos(x); }},
      {"atanh at its ends", [](In x) { return atanh(x); }},
      {"lgamma at its poles", [](In x) { return lgamma(x); }},
      {"round of halves", [](In x) { return round(x); }},
      {"atan2 on the axes", [](In y, In x) { return atan2(y, x); }},
      {"logaddexp of infinities", [](In a, In b) { return logaddexp(a, b); }},
      {"remainder of multiples", [](In a, In b) { return remainder(a, b); }},
      {"isclose", [](In a, In b) { return isclose(a, b); }},
      {"isclose with options", [](In a, In b) { return isclose(a, b, 0.5, 0, true); }},
      {"remainder of integers", [](In a, In b) { return remainder(a, b); }},
      {"rounding integers", [](In x) { return round(x) + floor(x) + ceil(x); }},
      {"Normal log_prob", [](In m, In s, In x) { return Normal(m, exp(s)).log_prob(x); }},
      {"binary_cross_entropy of certainties",
       [](In x, In y) { return binary_cross_entropy(x, y, {.reduction = Reduction::none}); }},
  };
}

Tensor every_reduction(const std::function<Tensor(Reduction)>& loss) {
  const Tensor terms = loss(Reduction::none);
  return stack({terms, expand(loss(Reduction::sum), terms.shape()),
                expand(loss(Reduction::mean), terms.shape())});
}

std::vector<Row> other_rows() {
  return {
      {"prelu of images", [](In x, In weight) { return prelu(x, weight); }},
      {"normalize", [](In x) { return normalize(x); }},
      {"normalize with options", [](In x) { return normalize(x, 1, 0, 0.5); }},
      {"cosine_similarity", [](In a, In b) { return cosine_similarity(a, b); }},
      {"cosine_similarity of pairs", [](In a, In b) { return cosine_similarity(a, b, -1); }},
      {"zero vectors", [](In a, In b) { return normalize(a) + cosine_similarity(a, b); }},
      {"smooth_l1_loss",
       [](In x, In y) {
         return every_reduction(
             [&](Reduction r) { return smooth_l1_loss(x, y, {.reduction = r, .beta = 0.8}); });
       }},
      {"smooth_l1_loss without beta",
       [](In x, In y) {
         return every_reduction(
             [&](Reduction r) { return smooth_l1_loss(x, y, {.reduction = r, .beta = 0}); });
       }},
      {"binary_cross_entropy",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return binary_cross_entropy(x, y, {.weight = tensor({0.5, 1.0, 2.0}), .reduction = r});
         });
       }},
      {"Normal entropy", [](In m, In s) { return Normal(m, exp(s)).entropy(); }},
      {"Categorical log_prob", [](In z, In c) { return Categorical({.logits = z}).log_prob(c); }},
      {"Categorical entropy", [](In z) { return Categorical({.logits = z}).entropy(); }},
      {"Categorical with a masked class",
       [](In z) { return Categorical({.logits = z}).entropy(); }},
      {"Categorical of probs",
       [](In p, In c) { return Categorical(p).log_prob(c) + Categorical({.probs = p}).entropy(); }},
  };
}

void check_with_other_rows(std::vector<Row> rows) {
  for (const Row& row : other_rows()) rows.push_back(row);
  check_table("math_table", rows);
}

Row inside_formula(const Row& row) {
  const TensorListFunction call = row.make().call;
  const auto formula = fuse([call](auto... in) { return call({in...}); });
  const auto fused = [formula](const Tensors& in) {
    if (in.size() == 1) return formula(in[0]);
    return in.size() == 2 ? formula(in[0], in[1]) : formula(in[0], in[1], in[2]);
  };
  return {row.name, [fused] { return Subject{fused}; }};
}

TensorFunction derivative_of(const TensorFunction& f) {
  return grad([f](In x) { return sum(f(x)); });
}

}  // namespace

TEST_CASE("math functions, losses and distributions match PyTorch and finite differences") {
  check_with_other_rows(elementwise_rows());
}

TEST_CASE("math functions match PyTorch and finite differences inside a formula") {
  std::vector<Row> rows;
  for (const Row& row : elementwise_rows()) rows.push_back(inside_formula(row));
  check_with_other_rows(rows);
}

TEST_CASE("math functions pass on a zero gradient as zero") {
  const Tensor values = tensor({NAN, HUGE_VAL, -HUGE_VAL, 0, 1, -1, 2, 1e30});
  const Tensor x = reshape(expand(values, {8, 8}), {64});
  const Tensor y = reshape(expand(unsqueeze(values, 1), {8, 8}), {64});
  for (const Row& row : elementwise_rows()) {
    if (row.name.starts_with("is") || row.name.starts_with("prelu")) continue;
    INFO(row.name);
    const auto call = [&](const Tensors& in) { return inside_formula(row).make().call(in); };
    for (const Tensor& gradient : vjp(TensorListFunction(call), {x, y, x * y}, zeros_like(x)))
      check_equal(gradient, zeros_like(x));
    if (row.name.starts_with("Normal") || row.name.starts_with("binary"))
      continue;  // they refuse NaN
    for (const Tensor& gradient : vjp(row.make().call, {x, y, x * y}, zeros_like(x)))
      check_equal(gradient, zeros_like(x));
  }
}

TEST_CASE("math functions have derivatives of any order") {
  // At 1 and 1/2, the derivatives of lgamma are multiples of zeta(2), zeta(3) and zeta(4).
  const double zeta2 = 1.6449340668482264, zeta3 = 1.2020569031595943, zeta4 = 1.0823232337111382;
  const Tensor x = tensor({1.0, 0.5, -0.5}, DType::f64);
  const TensorFunction second = derivative_of(derivative_of([](In t) { return lgamma(t); }));
  check_close(second(x), tensor({zeta2, 3 * zeta2, 3 * zeta2 + 4}, DType::f64), 1e-14);
  check_close(derivative_of(second)(x),
              tensor({-2 * zeta3, -14 * zeta3, 16 - 14 * zeta3}, DType::f64), 1e-14);
  check_close(derivative_of(derivative_of(second))(x),
              tensor({6 * zeta4, 90 * zeta4, 90 * zeta4 + 96}, DType::f64), 1e-14);

  const auto third = [](const TensorFunction& f, double at) {
    return derivative_of(derivative_of(derivative_of(f)))(full({1}, at, DType::f64)).item<double>();
  };
  CHECK(std::abs(third([](In t) { return tan(t); }, 0) - 2) < 1e-14);
  CHECK(std::abs(third([](In t) { return asin(t); }, 0) - 1) < 1e-14);
  CHECK(std::abs(third([](In t) { return atanh(t); }, 0) - 2) < 1e-14);
  CHECK(std::abs(third([](In t) { return atan2(t, ones({})); }, 0) + 2) < 1e-14);
  CHECK(std::abs(third([](In t) { return atan2(t, ones({})); }, 1) - 0.5) < 1e-14);
}

TEST_CASE("math functions are right at the ends of their range") {
  check_close(derivative_of([](In t) {
                return atan2(t, tensor({1e-30, 1e30}));
              })(tensor({1e-30, 1e30})) *
                  tensor({1e-30, 1e30}),
              tensor({0.5, 0.5}), 1e-6);
  check_equal(derivative_of([](In t) { return logaddexp(t, t); })(tensor({-HUGE_VAL})), zeros({1}));
  check_close(cosine_similarity(tensor({{3e30, 4e30}}), tensor({{4e30, 3e30}})), tensor({0.96}),
              1e-6);
  check_equal(lerp(tensor({1e8}), tensor({0.1}), 1), tensor({0.1}));
  const float largest = std::numeric_limits<float>::max();
  check_equal(nan_to_num(tensor({NAN, HUGE_VAL, -HUGE_VAL})), tensor({0, largest, -largest}));
  check_equal(remainder(tensor({INT64_MIN}), -1), tensor({0}));
  check_equal(isfinite(tensor({INT64_MIN, 0})), tensor({true, true}));
  check_equal(isinf(tensor({true, false})), tensor({false, false}));
  CHECK(allclose(tensor({1, 3}, DType::u8), tensor({2}, DType::u8), 0, 1));
  CHECK(!allclose(tensor({1.0, 2.0}), tensor({1.0, 2.001})));
}

TEST_CASE("math functions refuse what they cannot compute") {
  const Tensor x = full({2, 3}, 0.5);
  CHECK_THROWS_WITH(remainder(arange(100'000), 0), mentions("divisor is 0"));
  CHECK_THROWS_WITH(prelu(x, ones({2})), mentions("axis 1 of [2, 3]"));
  CHECK_THROWS_WITH(binary_cross_entropy(x * 4, x), mentions("with_logits"));
  CHECK_THROWS_WITH(binary_cross_entropy(x, -x), mentions("targets must be between 0 and 1"));
  CHECK_THROWS_WITH(smooth_l1_loss(x, x, {.beta = -1}), mentions("beta"));
  CHECK_THROWS_WITH(allclose(x, x, -1), mentions("rtol"));
  CHECK_THROWS_WITH(bernoulli(x * 4), mentions("one is 2"));
  CHECK_THROWS_WITH(Normal(x, 0), mentions("positive"));
  CHECK_THROWS_WITH(Categorical({.probs = x, .logits = x}), mentions("either"));
  CHECK_THROWS_WITH(Categorical(-x), mentions(".logits"));
  CHECK_THROWS_WITH(Categorical(x * 0), mentions("sum"));
  CHECK_THROWS_WITH(Categorical({.logits = x - HUGE_VAL}), mentions("finite"));
  CHECK_THROWS_WITH(Categorical({.logits = tensor({0, NAN})}), mentions("finite"));
  CHECK_THROWS_WITH(Categorical(x).log_prob(tensor({0, 3})), mentions("out of range"));
}

TEST_CASE("calls on plain numbers reach the standard library") {
  STATIC_REQUIRE(std::is_same_v<decltype(remainder(5, 3) + atan2(1, 2) + lgamma(2)), double>);
  CHECK(round(2.5) == 3);
  CHECK(remainder(5.0, 3.0) == -1);
  CHECK(floor(2.5F) + ceil(2.5) + log2(8) == 8);
}

// The bounds are five standard errors.
TEST_CASE("samples follow their distributions") {
  manual_seed(1);
  constexpr int count = 10'000;
  const Tensor p = tensor({0.0, 0.25, 0.75, 1.0});
  const Tensor rates = mean(bernoulli(expand(p, {count, 4})), 0);
  CHECK(allclose(rates, p, 0, 0.022));
  check_equal(slice(rates, 0, 0, 4, 3), tensor({0.0, 1.0}));

  const Tensor loc = tensor({-1.0, 3.0});
  const Tensor draws = Normal(loc, 2).sample({count});
  CHECK(allclose(mean(draws, 0), loc, 0, 0.1));
  CHECK(allclose(stddev(draws, 0), full({2}, 2.0), 0, 0.071));

  const Tensor probs =
      tensor({{{0.0, 0.25, 0.75}, {1.0, 0.0, 0.0}}, {{0.5, 0.5, 0.0}, {0.1, 0.2, 0.7}}});
  const Tensor classes = Categorical({.logits = log(probs)}).sample({100, 100});
  REQUIRE(classes.shape() == Shape{100, 100, 2, 2});
  CHECK(allclose(mean(to_floating(one_hot(classes, 3)), {0, 1}), probs, 0, 0.025));
  check_equal(Categorical(tensor({0.0, 2.0})).sample(), tensor(1));
}

TEST_CASE("gradients flow through rsample and log_prob, and not through sample") {
  const Tensor loc = tensor({1.0, -2.0}), scale = tensor({0.5, 3.0});
  {
    Tape tape;
    tape.watch(loc);
    tape.watch(scale);
    const Tensor x = Normal(loc, scale).rsample();
    const Gradients gradients = tape.gradients(sum(x));
    check_equal(gradients[loc], ones({2}));
    check_close(gradients[scale], (x - loc) / scale, 1e-5);
  }
  Tape tape;
  tape.watch(loc);
  const Normal policy(loc, scale);
  const Categorical choice({.logits = loc});
  const Tensor x = policy.sample(), chosen = choice.sample();
  const Gradients gradients = tape.gradients(sum(policy.log_prob(x)) + choice.log_prob(chosen));
  check_close(gradients[loc], (x - loc) / square(scale) + one_hot(chosen, 2) - softmax(loc, 0),
              1e-5);
}
