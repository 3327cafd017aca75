#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {
namespace kernels {
struct SparseRows;
}

/// A matrix that stores only some entries, and is zero elsewhere. Where they lie is fixed, and
/// their values are an ordinary tensor, which may be a parameter. Copies are cheap.
class SparseMatrix {
 public:
  const Shape& shape() const { return shape_; }
  /// One for each entry, in the order that the indices were given in.
  const Tensor& values() const { return values_; }

  /// The same entries with other values. Nothing is sorted again.
  SparseMatrix with_values(const Tensor& values) const;
  SparseMatrix transposed() const;
  Tensor to_dense() const;

 private:
  using Rows = std::shared_ptr<const kernels::SparseRows>;
  friend SparseMatrix sparse_coo_tensor(const Tensor&, const Tensor&, const Shape&);
  friend Tensor matmul(const SparseMatrix&, const Tensor&);

  SparseMatrix(const Shape& shape, Rows rows, Rows columns, Tensor values);
  Tensor multiply(const Tensor& dense) const;
  Tensor sample_product(const Tensor& a, const Tensor& b) const;

  Shape shape_;
  Rows rows_, columns_;
  Tensor values_;
};

/// The matrix with f32 or f64 `values[i]` at row `indices[0][i]` and column `indices[1][i]`.
/// Entries may come in any order, and those at one place add up.
SparseMatrix sparse_coo_tensor(const Tensor& indices, const Tensor& values, const Shape& shape);

/// [M, K] times a dense [K, N] or [K]. Gradients flow to `dense` and to the values.
Tensor matmul(const SparseMatrix& sparse, const Tensor& dense);

}  // namespace tapegrad
