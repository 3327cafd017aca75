#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "ops/reduced_axes.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::map;
using kernels::Reducer;
using kernels::Unary;

Axes every_axis(const Tensor& x) { return Axes::all(x.dim()); }

Tensor divided(const Tensor& value, int64_t count) {
  return map(Binary::div, value, full({}, count, value.dtype()));
}

// A divisor that makes the quotient 0 where `y` is: a root's gradient there is taken to be 0.
Tensor infinite_at_zero(const Tensor& y) { return where(y == 0, HUGE_VAL, y); }

Tensor variance(std::string_view op, const Tensor& x, const Axes& axes, int64_t correction,
                bool keepdim) {
  require_floating(op, x);
  const ReducedAxes over(op, x, axes, keepdim);
  if (correction < 0) fail(op, "the correction must not be negative, but is {}", correction);
  const int64_t freedom = std::max<int64_t>(over.count - correction, 0);
  const Tensor centre = divided(kernels::reduce(Reducer::sum, x, over.axes), over.count);
  const Tensor squares = over.reduce(Reducer::sum_of_squares, map(Binary::sub, x, centre));
  return record("var", divided(squares, freedom), wrt(x, [=](const Tensor& g) {
                  return (x - mean(x, over.axes, true)) * (over.align(g) * 2 / freedom);
                }));
}

Tensor euclidean_norm(const Tensor& x, const ReducedAxes& over) {
  return record("norm", map(Unary::sqrt, over.reduce(Reducer::sum_of_squares, x)),
                wrt(x, [=](const Tensor& g, const Tensor& y) {
                  return x * over.align(g / infinite_at_zero(y));
                }));
}

// `pow` of a tensor that is not negative, with gradient 0 at 0 even where the slope is infinite.
Tensor pow_flat_at_zero(const Tensor& x, double p) {
  if (p >= 1) return pow(x, p);
  const Tensor is_zero = x == 0;
  return where(is_zero, std::pow(0.0, p), pow(where(is_zero, 1, x), p));
}

Tensor reduce_truth(std::string_view op, Reducer reducer, const Tensor& x, const Axes& axes,
                    bool keepdim) {
  const ReducedAxes over(op, x, axes, keepdim);
  if (over.count == 0) return full(over.result, reducer == Reducer::min);
  return over.reduce(reducer, to(x, DType::boolean));
}

Tensor running_sum(const Tensor& x, int axis, bool reversed) {
  return record("cumsum", kernels::cumsum(x, axis, reversed),
                wrt(x, [=](const Tensor& g) { return running_sum(g, axis, !reversed); }));
}

}  // namespace

Tensor sum(const Tensor& x) { return sum(x, every_axis(x)); }

Tensor sum(const Tensor& x, const Axes& axes, Flag keepdim) {
  const ReducedAxes over("sum", x, axes, keepdim);
  return record(
      "sum", over.reduce(Reducer::sum, x),
      wrt(x, [over, shape = x.shape()](const Tensor& g) { return expand(over.align(g), shape); }));
}

Tensor sum_to_size(const Tensor& x, const Shape& shape) {
  if (!broadcasts_to(shape, x.shape()))
    fail("sum_to_size", "{} does not broadcast to {}", shape, x.shape());
  const int added = x.dim() - shape.size();
  Axes axes;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (axis < added || shape[axis - added] != x.shape()[axis]) axes.push_back(axis);
  }
  return record("sum", kernels::reshape(kernels::reduce(Reducer::sum, x, axes), shape),
                wrt(x, [full = x.shape()](const Tensor& g) { return expand(g, full); }));
}

Tensor mean(const Tensor& x) { return mean(x, every_axis(x)); }

Tensor mean(const Tensor& x, const Axes& axes, Flag keepdim) {
  require_floating("mean", x);
  const ReducedAxes over("mean", x, axes, keepdim);
  return record("mean", divided(over.reduce(Reducer::sum, x), over.count),
                wrt(x, [over, shape = x.shape()](const Tensor& g) {
                  return expand(over.align(g / over.count), shape);
                }));
}

Tensor var(const Tensor& x) { return var(x, every_axis(x)); }

Tensor var(const Tensor& x, const Axes& axes, Correction correction, Flag keepdim) {
  return variance("var", x, axes, correction, keepdim);
}

Tensor stddev(const Tensor& x) { return stddev(x, every_axis(x)); }

Tensor stddev(const Tensor& x, const Axes& axes, Correction correction, Flag keepdim) {
  const Tensor squared = variance("std", x, axes, correction, keepdim);
  return record(
      "std", map(Unary::sqrt, squared),
      wrt(squared, [](const Tensor& g, const Tensor& y) { return g / (2 * infinite_at_zero(y)); }));
}

Tensor logsumexp(const Tensor& x) { return logsumexp(x, every_axis(x)); }

Tensor logsumexp(const Tensor& input, const Axes& axes, Flag keepdim) {
  const Tensor x = to_floating(input);
  const ReducedAxes over("logsumexp", x, axes, keepdim);
  if (over.count == 0) return log(sum(x, axes, keepdim));
  // The result is the same for any shift, so the shift needs no gradient.
  const Tensor largest = over.reduce(Reducer::max, x);
  const Tensor shift = where(abs(largest) == HUGE_VAL, 0, largest);
  return log(sum(exp(x - over.align(shift)), axes, keepdim)) + shift;
}

Tensor norm(const Tensor& x, double p) { return norm(x, p, every_axis(x)); }

Tensor norm(const Tensor& x, double p, const Axes& axes, Flag keepdim) {
  require_floating("norm", x);
  const ReducedAxes over("norm", x, axes, keepdim);
  if (p == 2) return euclidean_norm(x, over);
  if (p == 1) return sum(abs(x), axes, keepdim);
  if (p == 0) return sum(abs(sign(x)), axes, keepdim);
  if (std::isinf(p)) return p > 0 ? amax(abs(x), axes, keepdim) : amin(abs(x), axes, keepdim);
  return pow_flat_at_zero(sum(pow_flat_at_zero(abs(x), p), axes, keepdim), 1 / p);
}

Tensor any(const Tensor& x) { return any(x, every_axis(x)); }
Tensor all(const Tensor& x) { return all(x, every_axis(x)); }

Tensor any(const Tensor& x, const Axes& axes, Flag keepdim) {
  return reduce_truth("any", Reducer::max, x, axes, keepdim);
}

Tensor all(const Tensor& x, const Axes& axes, Flag keepdim) {
  return reduce_truth("all", Reducer::min, x, axes, keepdim);
}

Tensor cumsum(const Tensor& x, Axis along) {
  const int axis = axis_of("cumsum", along, x);
  return x.dim() == 0 ? sum(x) : running_sum(x, axis, false);
}

}  // namespace tapegrad
