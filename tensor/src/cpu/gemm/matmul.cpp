#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/matmul.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/gemm/gemm.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

// The first matrix of a stack.
template <class T>
cpu::Matrix<const T> first_matrix(const Tensor& x, bool transposed) {
  const int row_axis = x.dim() - 2;
  const cpu::Matrix<const T> matrix{cpu::input<T>(x), x.shape()[row_axis], x.shape().back(),
                                    x.strides()[row_axis], x.strides().back()};
  return transposed ? matrix.transposed() : matrix;
}

Strides stack_strides(const Tensor& x, Shape stack) {
  const int rank = stack.size();
  stack.push_back(x.size(-2));
  stack.push_back(x.size(-1));
  return broadcast_strides(x, stack).subrange(0, rank);
}

template <class T>
void multiply_stacks(const cpu::Product<T>& first, const Shape& stack, const Tensor& a,
                     const Tensor& b) {
  const StridedLoop<2> loop(stack, {stack_strides(a, stack), stack_strides(b, stack)});
  const int64_t count = stack.numel();
  const int64_t result_size = first.c.rows * first.c.columns;
  // A few large products are better shared out one at a time.
  const int64_t work = result_size * (first.a.columns + 8) / 12;
  const bool are_few = count < int64_t{4} * get_num_threads() && count % get_num_threads() != 0;
  parallel_for(count, are_few ? count : grain_for(work + 200), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const auto offsets = loop.offsets_at(i);
      cpu::Product<T> product = first;
      product.a.data += offsets[0];
      product.b.data += offsets[1];
      product.c.data += i * result_size;
      cpu::gemm(product);
    }
  });
}

template <class T>
Tensor multiply(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b,
                const Tensor& bias) {
  const cpu::Matrix<const T> left = first_matrix<T>(a, transpose_a),
                             right = first_matrix<T>(b, transpose_b);
  if (left.columns != right.rows) fail("matmul", "cannot multiply {} by {}", a.shape(), b.shape());
  Tensor packed_bias;
  if (bias.defined()) {
    require_same_dtype("matmul", a, bias);
    if (bias.dim() != 1 || bias.numel() != right.columns) {
      fail("matmul", "bias {} does not match {} columns", bias.shape(), right.columns);
    }
    packed_bias = contiguous(bias);
  }

  const bool is_stack = a.dim() > 2 || b.dim() > 2;
  Shape shape;
  if (is_stack)
    shape = broadcast_shapes("matmul", a.shape().subrange(0, a.dim() - 2),
                             b.shape().subrange(0, b.dim() - 2));
  shape.push_back(left.rows);
  shape.push_back(right.columns);
  Tensor result = Tensor::uninitialized(shape, a.dtype());
  const cpu::Product<T> product{left,
                                right,
                                {cpu::output<T>(result), left.rows, right.columns, right.columns},
                                bias.defined() ? cpu::input<T>(packed_bias) : nullptr};
  if (is_stack) {
    multiply_stacks(product, shape.subrange(0, shape.size() - 2), a, b);
  } else {
    cpu::gemm(product);
  }
  return result;
}

Tensor multiply_any(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b,
                    const Tensor& bias) {
  require_floating("matmul", a);
  require_same_dtype("matmul", a, b);
  if (a.dim() < 2 || b.dim() < 2)
    fail("matmul", "{} and {} must both have two axes or more", a.shape(), b.shape());
  return with_floating_type(
      a.dtype(), [&]<class T>() { return multiply<T>(a, transpose_a, b, transpose_b, bias); });
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias) {
  return multiply_any(a, false, b, false, bias);
}

Tensor matmul_transposed(Transposed which, const Tensor& a, const Tensor& b, const Tensor& bias) {
  return multiply_any(a, which == Transposed::first, b, which == Transposed::second, bias);
}

}  // namespace tapegrad::kernels
