#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::kernels {

/// Where the entries of a sparse matrix lie, row by row. Their values are kept apart from it.
struct SparseRows {
  struct Entry {
    uint32_t column;
    uint32_t position;  ///< among the values
  };

  /// From i64 [2, E] rows and columns, in any order. Throws from `op` if one is out of range.
  SparseRows(std::string_view op, const Tensor& indices, const Shape& shape, bool transposed);

  int64_t rows() const { return std::ssize(starts) - 1; }

  std::vector<uint32_t> starts;  ///< of each row among the entries, and then their count
  std::vector<Entry> entries;
};

/// The sparse matrix times a dense [columns, K].
Tensor sparse_matmul(const SparseRows& pattern, const Tensor& values, const Tensor& dense);

/// The elements of a·bᵀ at the entries of `pattern`, in the order of its values.
Tensor sampled_matmul(const SparseRows& pattern, const Tensor& a, const Tensor& b);

}  // namespace tapegrad::kernels
