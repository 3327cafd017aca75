#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/sparse.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/sparse.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

void require_values(std::string_view op, const Tensor& values, int64_t count) {
  require_floating(op, values);
  if (values.shape() != Shape{count})
    fail(op, "{} entries need values of [{}], not {}", count, count, values.shape());
}

}  // namespace

SparseMatrix::SparseMatrix(const Shape& shape, Rows rows, Rows columns, Tensor values)
    : shape_(shape),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      values_(std::move(values)) {}

SparseMatrix sparse_coo_tensor(const Tensor& indices, const Tensor& values, const Shape& shape) {
  constexpr std::string_view op = "sparse_coo_tensor";
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    fail(op, "the shape must be [rows, columns], not {}", shape);
  if (indices.dtype() != DType::i64 || indices.dim() != 2 || indices.size(0) != 2) {
    fail(op, "the indices must be i64 [2, entries], not {} {}", to_string(indices.dtype()),
         indices.shape());
  }
  require_values(op, values, indices.size(1));
  const auto compress = [&](bool transposed) {
    return std::make_shared<const kernels::SparseRows>(op, indices, shape, transposed);
  };
  return {shape, compress(false), compress(true), values};
}

SparseMatrix SparseMatrix::with_values(const Tensor& values) const {
  require_values("with_values", values, values_.numel());
  return {shape_, rows_, columns_, values};
}

SparseMatrix SparseMatrix::transposed() const {
  return {{shape_[1], shape_[0]}, columns_, rows_, values_};
}

Tensor SparseMatrix::to_dense() const {
  const Tensor blank = zeros(shape_, values_.dtype());
  std::vector<int64_t> offsets(values_.numel());
  for (int64_t row = 0; row < shape_[0]; ++row) {
    for (int64_t i = rows_->starts[row]; i < rows_->starts[row + 1]; ++i)
      offsets[rows_->entries[i].position] = row * shape_[1] + rows_->entries[i].column;
  }
  return reshape(index_add(flatten(blank), 0, tensor(offsets), values_), shape_);
}

// The gradients of these two products are again products of the two kinds.
Tensor SparseMatrix::multiply(const Tensor& dense) const {
  return record("sparse_matmul", kernels::sparse_matmul(*rows_, values_, dense),
                wrt(values_, [*this, dense](const Tensor& g) { return sample_product(g, dense); }),
                wrt(dense, [*this](const Tensor& g) { return transposed().multiply(g); }));
}

Tensor SparseMatrix::sample_product(const Tensor& a, const Tensor& b) const {
  return record(
      "sampled_matmul", kernels::sampled_matmul(*rows_, a, b),
      wrt(a, [*this, b](const Tensor& g) { return with_values(g).multiply(b); }),
      wrt(b, [*this, a](const Tensor& g) { return with_values(g).transposed().multiply(a); }));
}

Tensor matmul(const SparseMatrix& sparse, const Tensor& dense) {
  if (dense.dim() < 1 || dense.dim() > 2 || dense.size(0) != sparse.shape()[1])
    fail("matmul", "cannot multiply sparse {} by {}", sparse.shape(), dense.shape());
  require_same_dtype("matmul", sparse.values(), dense);
  if (dense.dim() == 1) return squeeze(sparse.multiply(unsqueeze(dense, 1)), 1);
  return sparse.multiply(dense);
}

}  // namespace tapegrad
