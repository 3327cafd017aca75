#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/memory.hpp>

#include <cmath>
#include <map>
#include <numbers>
#include <sstream>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// Kolmogorov and Smirnov's statistic, which a true sample exceeds 1.95 one time in a thousand.
double distance_from(double (*share_below)(double), const Tensor& sample) {
  std::vector<double> values = sample.to_vector<double>();
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double rank = 0, widest = 0;
  for (const double value : values)
    widest = std::max(widest, std::abs(share_below(value) - ++rank / count));
  return widest * std::sqrt(count);
}

// In standard errors, for values of mean 0 and variance 1.
double correlation_at(size_t lag, const std::vector<double>& values) {
  double total = 0;
  for (size_t i = lag; i < values.size(); ++i) total += values[i] * values[i - lag];
  return std::abs(total) / std::sqrt(static_cast<double>(values.size()));
}

// Checks that each outcome comes up within four standard errors of its probability.
void check_frequencies(const std::vector<int64_t>& draws,
                       const std::map<int64_t, double>& probabilities) {
  const auto count = static_cast<double>(draws.size());
  int64_t accounted_for = 0;
  for (const auto& [outcome, p] : probabilities) {
    const int64_t seen = std::ranges::count(draws, outcome);
    CHECK(std::abs(static_cast<double>(seen) - p * count) <= 4 * std::sqrt(count * p * (1 - p)));
    accounted_for += seen;
  }
  CHECK(accounted_for == std::ssize(draws));
}

}  // namespace

TEST_CASE("tensor() takes literals and containers, and chooses their dtype") {
  CHECK(tensor({1.0, 2}).dtype() == DType::f32);
  CHECK(tensor({1, 2}).dtype() == DType::i64);
  CHECK(tensor({true}).dtype() == DType::boolean);
  CHECK(tensor(2.5).shape().empty());
  CHECK(tensor({{1, 2, 3}, {4, 5, 6}}).shape() == Shape{2, 3});
  CHECK(tensor({0.1}, DType::f64).item<double>() == 0.1);
  CHECK(tensor({INT64_MAX}).item<int64_t>() == INT64_MAX);
  CHECK(tensor(std::vector<double>{0.1}).dtype() == DType::f64);
  CHECK_THROWS_WITH(tensor({{1, 2}, {3}}), mentions("[2] and [1]"));

  std::array<float, 2> mine{1, 2};
  const Tensor copied = tensor(mine), borrowed = from_blob(mine.data(), {2});
  mine[0] = 5;
  check_equal(copied, tensor({1.0, 2.0}));
  check_equal(borrowed, tensor({5.0, 2.0}));
}

TEST_CASE("ranges and constants have the values and dtypes of PyTorch's") {
  check_equal(arange(3), tensor({0, 1, 2}));
  check_equal(arange(5, 0, -2), tensor({5, 3, 1}));
  check_equal(arange(0, 1, 0.25), tensor({0, 0.25, 0.5, 0.75}));
  check_equal(arange(2, 2), zeros({0}, DType::i64));
  CHECK(arange(INT64_MAX - 2, INT64_MAX).to_vector<int64_t>() ==
        std::vector{INT64_MAX - 2, INT64_MAX - 1});
  check_equal(linspace(-1, 0.1, 2, DType::f64), tensor({-1, 0.1}, DType::f64));
  check_equal(linspace(0, 1, 5), tensor({0, 0.25, 0.5, 0.75, 1}));
  check_equal(linspace(3, 9, 1), tensor({3.0}));
  check_equal(eye(2, 3), tensor({{1.0, 0, 0}, {0, 1, 0}}));
  check_equal(eye(0), zeros({0, 0}));
  check_equal(full({2}, 7), tensor({7, 7}));
  check_equal(ones_like(tensor({false})), tensor({true}));
  CHECK_THROWS_WITH(arange(0, 1, 0), mentions("arange"));
  CHECK_THROWS_WITH(arange(0, 5, -1), mentions("do not lead from 0 to 5"));
  CHECK_THROWS_WITH(arange(0, 1, -2), mentions("do not lead from 0 to 1"));
}

TEST_CASE("impossible shapes are refused") {
  CHECK_THROWS_WITH(zeros({2, -1}), mentions("negative"));
  CHECK_THROWS_WITH(zeros({int64_t{1} << 32, int64_t{1} << 32}), mentions("64 bits"));
  CHECK_THROWS_WITH(zeros({int64_t{1} << 62}), mentions("no memory"));
  CHECK_THROWS_WITH(zeros({int64_t{1} << 60}), mentions("MB; try smaller batches"));
  CHECK_THROWS_WITH(zeros({1, 1, 1, 1, 1, 1, 1, 1, 1}), mentions("at most 8 axes"));
  CHECK_THROWS_WITH(zeros({2}).item<float>(), mentions("2 elements"));
  CHECK_THROWS_WITH(Tensor().shape(), mentions("undefined"));
}

TEST_CASE("tensors print as nested lists, shortened when large") {
  CHECK(to_string(tensor(1.5)) == "tensor(1.5, f32 [])");
  CHECK(to_string(tensor({true, false})) == "tensor([true, false], bool [2])");
  CHECK(to_string(tensor({NAN, -HUGE_VAL, 1e-7})) == "tensor([nan, -inf, 1e-07], f32 [3])");
  CHECK(to_string(zeros({2, 0})) == "tensor([], f32 [2, 0])");
  CHECK(to_string(Tensor()) == "tensor(undefined)");
  CHECK(fmt::format("{}", arange(2000)) == "tensor([0, 1, 2, ..., 1997, 1998, 1999], i64 [2000])");
  std::ostringstream out;
  out << kernels::transpose(tensor({{1, 2}, {3, 4}}, DType::u8), 0, 1);
  CHECK(out.str() == "tensor([[1, 3],\n        [2, 4]], u8 [2, 2])");
  CHECK(to_string(zeros({2, 1, 1})) == "tensor([[[0]],\n\n        [[0]]], f32 [2, 1, 1])");
}

TEST_CASE("rand and randn follow their distributions, without correlation") {
  const DType dtype = GENERATE(DType::f32, DType::f64);
  for_each_instruction_set([dtype] {
    manual_seed(1);
    const Tensor uniform = rand({20000}, dtype), normal = randn({20000}, dtype);
    CHECK(distance_from([](double x) { return x; }, uniform) < 1.95);
    CHECK(distance_from([](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }, normal) <
          1.95);
    const auto [least, most] = std::ranges::minmax(uniform.to_vector<double>());
    CHECK((least >= 0 && most < 1));
    for (const size_t lag : {1, 16, 256, 512})
      CHECK(correlation_at(lag, normal.to_vector<double>()) < 4);
  });
}

TEST_CASE("a seed fixes random numbers, whatever the thread count") {
  const auto draw = [] {
    manual_seed(7);
    return randn({60001});
  };
  const Tensor first = with_threads(64, draw);
  check_equal(with_threads(1, draw), first);
  const RandomState state = random_state();
  const auto next = rand({4}).to_vector<float>();
  CHECK(rand({4}).to_vector<float>() != next);
  set_random_state(state);
  CHECK(rand({4}).to_vector<float>() == next);
}

TEST_CASE("discrete draws have the right frequencies") {
  manual_seed(2);
  check_frequencies(randint(-1, 2, {6000}).to_vector<int64_t>(),
                    {{-1, 1. / 3}, {0, 1. / 3}, {1, 1. / 3}});
  const Tensor weights = tensor({0, 1.0, 0, 3, 0});
  check_frequencies(multinomial(weights, 6000, true).to_vector<int64_t>(), {{1, 0.25}, {3, 0.75}});
  const Tensor pairs = multinomial(kernels::expand(weights, {3000, 5}), 2);
  check_frequencies(kernels::select(pairs, 1, 0).to_vector<int64_t>(), {{1, 0.25}, {3, 0.75}});
  check_frequencies(kernels::select(pairs, 1, 1).to_vector<int64_t>(), {{1, 0.75}, {3, 0.25}});
  check_frequencies(
      kernels::dropout_mask({6000}, DType::f32, 0.75, next_random_stream()).to_vector<int64_t>(),
      {{0, 0.75}, {4, 0.25}});

  std::vector<int64_t> orders;
  for (int i = 0; i < 3000; ++i) {
    const auto order = randperm(3).to_vector<int64_t>();
    orders.push_back(100 * order[0] + 10 * order[1] + order[2]);
  }
  constexpr double p = 1. / 6;
  check_frequencies(orders, {{12, p}, {21, p}, {102, p}, {120, p}, {201, p}, {210, p}});

  CHECK_THROWS_WITH(multinomial(weights, 3), mentions("from 2 positive weights"));
  CHECK_THROWS_WITH(multinomial(tensor({2.0, -1}), 1), mentions("not negative"));
  CHECK_THROWS_WITH(randint(3, 3, {1}), mentions("less than"));
}

TEST_CASE("long ramps are exact at their ends, and at zero between them") {
  for_each_instruction_set([] {
    const std::vector<double> line = linspace(-1, 1, 81, DType::f64).to_vector<double>();
    CHECK((line[0] == -1 && line[40] == 0 && line[80] == 1));
    const Tensor odd = arange(-7, 5'000'000, 2);
    const std::span<const int64_t> values = odd.data<int64_t>();
    for (const int64_t i : {0, 1 << 20, (1 << 21) + 1, 2'500'003}) CHECK(values[i] == 2 * i - 7);
  });
}

TEST_CASE("a long fill with negative zero keeps its sign") {
  CHECK(std::signbit(full({5000}, -0.0).to_vector<float>().back()));
}
