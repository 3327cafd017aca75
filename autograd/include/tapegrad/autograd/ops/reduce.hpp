#pragma once

#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/tensor/tensor.hpp>

// Without axes, these reduce the whole tensor.
namespace tapegrad {

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const Axes& axes, bool keepdim = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const Axes& axes, bool keepdim = false);
/// The inverse of broadcasting: sums over the axes that `shape` lacks or has with size 1.
Tensor sum_to_size(const Tensor& x, const Shape& shape);

/// The squared deviations from the mean, summed and divided by their count less `correction`.
Tensor var(const Tensor& x);
Tensor var(const Tensor& x, const Axes& axes, Integer correction = 1, bool keepdim = false);
/// The square root of `var`.
Tensor stddev(const Tensor& x);
Tensor stddev(const Tensor& x, const Axes& axes, Integer correction = 1, bool keepdim = false);
/// `stddev` by PyTorch's name, which the namespace std hides unless written `tapegrad::std`.
inline Tensor std(const Tensor& x) { return stddev(x); }
inline Tensor std(const Tensor& x, const Axes& axes, Integer correction = 1, bool keepdim = false) {
  return stddev(x, axes, correction, keepdim);
}

/// log(sum(exp(x))), which never overflows.
Tensor logsumexp(const Tensor& x);
Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdim = false);
/// The vector p-norm; `p` may be infinite. Where the norm is 0, so is its gradient.
Tensor norm(const Tensor& x, double p = 2);
Tensor norm(const Tensor& x, double p, const Axes& axes, bool keepdim = false);

/// Whether any, or every, element is non-zero.
Tensor any(const Tensor& x);
Tensor any(const Tensor& x, const Axes& axes, bool keepdim = false);
Tensor all(const Tensor& x);
Tensor all(const Tensor& x, const Axes& axes, bool keepdim = false);

/// The running sum along an axis. Integers and bools give i64.
Tensor cumsum(const Tensor& x, Axis axis);

}  // namespace tapegrad
