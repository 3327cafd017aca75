#pragma once

#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/tensor/tensor.hpp>

// Without axes, these reduce the whole tensor.
namespace tapegrad {

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const Axes& axes, Flag keepdim = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const Axes& axes, Flag keepdim = false);
/// The inverse of broadcasting: sums over the axes that `shape` lacks or has with size 1.
Tensor sum_to_size(const Tensor& x, const Shape& shape);

/// What `var` takes from the count: an integer, or PyTorch's `unbiased`, where true means 1.
struct Correction : Integer {
  template <std::integral T>
  constexpr Correction(T value) : Integer(static_cast<int64_t>(value)) {}
  constexpr Correction(Integer value) : Integer(value) {}
};

/// The squared deviations from the mean, summed and divided by their count less `correction`.
Tensor var(const Tensor& x);
Tensor var(const Tensor& x, const Axes& axes, Correction correction = 1, Flag keepdim = false);
/// The square root of `var`.
Tensor stddev(const Tensor& x);
Tensor stddev(const Tensor& x, const Axes& axes, Correction correction = 1, Flag keepdim = false);
/// `stddev` by PyTorch's name, which the namespace std hides unless written `tapegrad::std`.
inline Tensor std(const Tensor& x) { return stddev(x); }
inline Tensor std(const Tensor& x, const Axes& axes, Correction correction = 1,
                  Flag keepdim = false) {
  return stddev(x, axes, correction, keepdim);
}

/// log(sum(exp(x))), which never overflows.
Tensor logsumexp(const Tensor& x);
Tensor logsumexp(const Tensor& x, const Axes& axes, Flag keepdim = false);
/// The vector p-norm; `p` may be infinite. Where the norm is 0, so is its gradient.
Tensor norm(const Tensor& x, double p = 2);
Tensor norm(const Tensor& x, double p, const Axes& axes, Flag keepdim = false);

/// Whether any, or every, element is non-zero.
Tensor any(const Tensor& x);
Tensor any(const Tensor& x, const Axes& axes, Flag keepdim = false);
Tensor all(const Tensor& x);
Tensor all(const Tensor& x, const Axes& axes, Flag keepdim = false);

/// The running sum along an axis. Integers and bools give i64.
Tensor cumsum(const Tensor& x, Axis axis);

// Products. Integers and bools give i64, and gradients are right where factors are 0.
Tensor prod(const Tensor& x);
Tensor prod(const Tensor& x, Axis axis, Flag keepdim = false);
Tensor cumprod(const Tensor& x, Axis axis);

}  // namespace tapegrad
