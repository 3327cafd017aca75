#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/matmul.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

using kernels::Transposed;

// The gradients of a·b, aᵀ·b and a·bᵀ are again products of these three kinds.
Tensor product(const Tensor& a, const Tensor& b);
Tensor product_second_transposed(std::string_view op, const Tensor& a, const Tensor& b,
                                 const Tensor& bias = {});

Tensor product_first_transposed(const Tensor& a, const Tensor& b) {
  return record({"matmul", {{"transposed", "first"}}},
                kernels::matmul_transposed(Transposed::first, a, b),
                wrt(a, [b](const Tensor& g) { return product_second_transposed("matmul", b, g); }),
                wrt(b, [a](const Tensor& g) { return product(a, g); }));
}

Tensor product_second_transposed(std::string_view op, const Tensor& a, const Tensor& b,
                                 const Tensor& bias) {
  return record({op, {{"transposed", "second"}}},
                kernels::matmul_transposed(Transposed::second, a, b, bias),
                wrt(a, [b](const Tensor& g) { return product(g, b); }),
                wrt(b, [a](const Tensor& g) { return product_first_transposed(g, a); }),
                wrt(bias, std::identity()));
}

Tensor product(const Tensor& a, const Tensor& b) {
  return record("matmul", kernels::matmul(a, b),
                wrt(a, [b](const Tensor& g) { return product_second_transposed("matmul", g, b); }),
                wrt(b, [a](const Tensor& g) { return product_first_transposed(a, g); }));
}

// Applies `op` to all leading axes of `x` as the rows of one matrix.
template <class Op>
Tensor as_rows(const Tensor& x, const Op& op) {
  if (x.dim() == 2) return op(x);
  Shape shape = x.shape().subrange(0, x.dim() - 1);
  const Tensor rows = op(reshape(x, {shape.numel(), x.shape().back()}));
  shape.push_back(rows.shape().back());
  return reshape(rows, shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.dim() == 0 || b.dim() == 0 || a.shape().back() != b.size(b.dim() == 1 ? -1 : -2)) {
    fail("matmul", "cannot multiply {} by {}", a.shape(), b.shape());
  }
  if (b.dim() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (b.dim() == 2) return as_rows(a, [&](const Tensor& rows) { return product(rows, b); });
  if (a.dim() == 1) return squeeze(product(unsqueeze(a, 0), b), -2);
  return product(a, b);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (x.dim() == 0 || weight.dim() != 2 || x.shape().back() != weight.shape()[1]) {
    fail("linear", "input {} does not match weight {}", x.shape(), weight.shape());
  }
  require_floating("linear", x);
  require_same_dtype("linear", x, weight);
  if (bias.defined()) {
    if (bias.dim() != 1 || bias.numel() != weight.shape()[0]) {
      fail("linear", "bias {} does not match weight {}", bias.shape(), weight.shape());
    }
    require_same_dtype("linear", x, bias);
  }
  return as_rows(x, [&](const Tensor& rows) {
    return product_second_transposed("linear", rows, weight, bias);
  });
}

}  // namespace tapegrad
