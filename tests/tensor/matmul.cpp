#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/matmul.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

enum class Layout { packed, transposed, every_other, count };

Tensor random_matrix(int64_t rows, int64_t columns, Layout layout, DType dtype) {
  if (layout == Layout::packed) return randn({rows, columns}, dtype);
  if (layout == Layout::transposed) return kernels::transpose(randn({columns, rows}, dtype), 0, 1);
  return kernels::slice(randn({rows, 2 * columns}, dtype), 1, 0, 2 * columns, 2);
}

Tensor plain_product(const Tensor& a, const Tensor& b, const Tensor& bias) {
  const int64_t rows = a.size(0), depth = a.size(1), columns = b.size(1);
  const auto left = a.to_vector<double>(), right = b.to_vector<double>(),
             added = bias.to_vector<double>();
  Tensor result = zeros({rows, columns}, DType::f64);
  double* out = result.mutable_data<double>().data();
  const double *l = left.data(), *r = right.data();
  for (int64_t i = 0; i < rows * columns; ++i) {
    out[i] = added[i % columns];
    for (int64_t k = 0; k < depth; ++k)
      out[i] += l[i / columns * depth + k] * r[k * columns + i % columns];
  }
  return result;
}

void check_product(int64_t rows, int64_t depth, int64_t columns, Layout left, Layout right,
                   DType dtype) {
  CAPTURE(rows, depth, columns, left, right, dtype);
  const Tensor a = random_matrix(rows, depth, left, dtype),
               b = random_matrix(depth, columns, right, dtype);
  const Tensor bias = randn({columns}, dtype);
  const Tensor expected = plain_product(a, b, bias);
  const double tolerance =
      (dtype == DType::f32 ? 2e-6 : 4e-15) * std::sqrt(static_cast<double>(depth));
  for_each_instruction_set([&] {
    const Tensor product = with_threads(64, [&] { return kernels::matmul(a, b, bias); });
    check_close(product, expected, tolerance);
    check_equal(with_threads(1, [&] { return kernels::matmul(a, b, bias); }), product);
  });
}

}  // namespace

TEST_CASE("matmul matches a plain product on random shapes and layouts") {
  manual_seed(1);
  const RandomStream stream(2);
  uint64_t draws = 0;
  const auto below = [&](uint64_t bound) {
    return static_cast<int64_t>(stream.below(bound, draws++));
  };
  const auto size = [&] { return below(3) == 0 ? below(10) : below(140); };
  const auto layout = [&] {
    return static_cast<Layout>(below(static_cast<uint64_t>(Layout::count)));
  };
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t rows = size(), depth = size(), columns = size();
    const Layout left = layout(), right = layout();
    check_product(rows, depth, columns, left, right, trial % 3 == 0 ? DType::f64 : DType::f32);
  }
}

TEST_CASE("matmul is right across its cache blocks") {
  const auto left = GENERATE(Layout::packed, Layout::transposed);
  const auto right = GENERATE(Layout::packed, Layout::transposed);
  check_product(70, 1100, 210, left, right, DType::f32);
  check_product(17, 40, 2100, left, right, DType::f32);
  check_product(1, 3000, 301, left, right, DType::f64);
  check_product(600, 130, 3, left, right, DType::f32);
}

TEST_CASE("matmul is right where a copy of its left side serves several bands and blocks") {
  // Whole numbers, so that every sum is exact: element (i, j) is i's factor times j's times Σk².
  constexpr int64_t rows = 2200, depth = 130, columns = 900;
  const Tensor steps = arange(depth, DType::f64);
  const auto outer = [](const Tensor& down, const Tensor& across) {
    return kernels::map(kernels::Binary::mul, kernels::unsqueeze(down, 1), across);
  };
  const Tensor down = arange(rows, DType::f64), across = arange(columns, DType::f64);
  const Tensor a = kernels::transpose(outer(steps, down), 0, 1), b = outer(steps, across);
  constexpr int64_t squares = (depth - 1) * depth * (2 * depth - 1) / 6;
  const Tensor expected = outer(down, arange(0, columns * squares, squares, DType::f64));
  const Tensor differs =
      kernels::map(kernels::Comparison::not_equal, kernels::matmul(a, b), expected);
  CHECK(kernels::reduce(kernels::Reducer::sum, differs, {0, 1}).item<int64_t>() == 0);
}

TEST_CASE("matmul broadcasts stacks of matrices") {
  const Tensor a = randn({2, 1, 5, 7}), b = randn({3, 7, 4});
  const Tensor product = kernels::matmul(a, b);
  REQUIRE(product.shape() == Shape{2, 3, 5, 4});
  for (int i = 0; i < 6; ++i) {
    using kernels::select;
    check_close(select(select(product, 0, i / 3), 0, i % 3),
                plain_product(select(select(a, 0, i / 3), 0, 0), select(b, 0, i % 3), zeros({4})),
                1e-5);
  }
}
