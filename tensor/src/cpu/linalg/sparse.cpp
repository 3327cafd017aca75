#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/sparse.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <numeric>

#include "cpu/linalg/sparse_rows.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

// Shares out whole rows by their work, since a graph's edges may crowd into a few of them.
template <class Body>
void for_row_ranges(const SparseRows& pattern, int64_t width, const Body& body) {
  const auto& starts = pattern.starts;
  const auto row_at = [&](int64_t work) {
    const auto is_before = [&](const uint32_t& start) {
      return start + (&start - starts.data()) < work;
    };
    return std::partition_point(starts.begin(), starts.end(), is_before) - starts.begin();
  };
  parallel_for(starts.back() + pattern.rows(), grain_for(2 * width + 16),
               [&](int64_t begin, int64_t end) { body(row_at(begin), row_at(end)); });
}

// Runs a kernel of sparse_rows.hpp over all rows.
Tensor run(cpu::SparseKernel kernel, const SparseRows& pattern, const Tensor& a, const Tensor& b,
           const Shape& result_shape) {
  const Tensor first = contiguous(a), second = contiguous(b);
  Tensor result = Tensor::uninitialized(result_shape, b.dtype());
  const cpu::SparseProduct product{pattern,         b.dtype(),        b.size(1),
                                   first.address(), second.address(), cpu::output<void>(result)};
  for_row_ranges(pattern, product.width,
                 [&](int64_t begin, int64_t end) { kernel(product, begin, end); });
  return result;
}

}  // namespace

SparseRows::SparseRows(std::string_view op, const Tensor& indices, const Shape& shape,
                       bool transposed) {
  const int64_t count = indices.size(1), limit = UINT32_MAX;
  if (std::max({count, shape[0], shape[1]}) > limit) {
    fail(op, "{} with {} entries is too large: rows, columns and entries are each limited to {}",
         shape, count, limit);
  }
  const int64_t *rows = cpu::input<int64_t>(indices), *columns = rows + indices.strides()[0];
  const int64_t step = indices.strides()[1], height = shape[0], width = shape[1];
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = rows[i * step], column = columns[i * step];
    if (row < 0 || row >= height || column < 0 || column >= width)
      fail(op, "entry {} is at [{}, {}], outside a matrix of {}", i, row, column, shape);
  }
  if (transposed) std::swap(rows, columns);

  // A counting sort, which keeps the given order within a row.
  starts.resize((transposed ? width : height) + 1);
  entries.resize(count);
  for (int64_t i = 0; i < count; ++i) ++starts[rows[i * step]];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int64_t i = count - 1; i >= 0; --i) {
    entries[--starts[rows[i * step]]] = {static_cast<uint32_t>(columns[i * step]),
                                         static_cast<uint32_t>(i)};
  }
}

Tensor sparse_matmul(const SparseRows& pattern, const Tensor& values, const Tensor& dense) {
  return run(cpu::multiply_sparse_rows, pattern, values, dense, {pattern.rows(), dense.size(1)});
}

Tensor sampled_matmul(const SparseRows& pattern, const Tensor& a, const Tensor& b) {
  return run(cpu::sample_product_rows, pattern, a, b, {pattern.entries.size()});
}

}  // namespace tapegrad::kernels
