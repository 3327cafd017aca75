#pragma once

#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/gemm/gemm.hpp"
#include "cpu/simd/access.hpp"

// A tensor as a batch of matrices.
namespace tapegrad::cpu {

inline Shape batch_shape(const Tensor& x) { return x.shape().subrange(0, x.dim() - 2); }

inline Shape appended(Shape shape, const Shape& more) {
  for (const int64_t size : more) shape.push_back(size);
  return shape;
}

/// The matrices of a tensor, broadcast to `batch`. Unless T is const, the tensor must be fresh.
template <class T>
class Matrices {
 public:
  Matrices(const Tensor& x, const Shape& batch)
      : first_{output<std::remove_const_t<T>>(x), x.size(-2), x.size(-1), x.strides()[-2],
               x.strides()[-1]},
        loop_(batch, {broadcast_strides(x, appended(batch, {x.size(-2), x.size(-1)}))}) {}
  explicit Matrices(const Tensor& x) : Matrices(x, batch_shape(x)) {}

  Matrix<T> operator[](int64_t index) const {
    Matrix<T> matrix = first_;
    matrix.data += loop_.shape.size() == 1 ? index * loop_.step(0) : loop_.offsets_at(index)[0];
    return matrix;
  }

 private:
  Matrix<T> first_;
  StridedLoop<1> loop_;
};

/// Shares the matrices of `x` among threads. A lone one leaves them to its matrix products.
template <class Body>
void for_matrix_ranges(const Tensor& x, const Body& body) {
  if (x.numel() == 0) return;
  parallel_for(batch_shape(x).numel(), grain_for(32 * x.size(-2) * x.size(-1)), body);
}

template <class Body>
void for_each_matrix(const Tensor& x, const Body& body) {
  for_matrix_ranges(x, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) body(index);
  });
}

/// How an error names one matrix of `x`.
inline std::string matrix_name(const Tensor& x, int64_t index) {
  if (x.dim() == 2) return "the matrix";
  Shape position = batch_shape(x);
  for (int axis = position.size() - 1; axis >= 0; --axis) {
    position[axis] = index % x.shape()[axis];
    index /= x.shape()[axis];
  }
  return "matrix " + to_string(position) + " of the batch";
}

}  // namespace tapegrad::cpu
