#pragma once

#include <tapegrad/tensor/kernels/sparse.hpp>

namespace tapegrad::cpu {

/// The row-major operands of a product, whose dense matrices have `width` columns.
struct SparseProduct {
  const kernels::SparseRows& pattern;
  DType dtype;
  int64_t width;
  const void *a, *b;
  void* result;
};

/// Computes what belongs to the rows from `begin` up to `end`.
using SparseKernel = void (*)(const SparseProduct& product, int64_t begin, int64_t end);

/// For `sparse_matmul`, where `a` holds the values.
void multiply_sparse_rows(const SparseProduct& product, int64_t begin, int64_t end);
/// For `sampled_matmul`.
void sample_product_rows(const SparseProduct& product, int64_t begin, int64_t end);

}  // namespace tapegrad::cpu
