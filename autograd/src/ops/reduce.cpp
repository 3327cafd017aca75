#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/kernels/squares.hpp>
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

Tensor deviations(const Tensor& x, const Axes& axes) { return x - mean(x, axes, true); }

int64_t degrees_of_freedom(std::string_view op, const ReducedAxes& over, int64_t correction) {
  if (correction < 0) fail(op, "the correction must not be negative, but is {}", correction);
  return std::max<int64_t>(over.count - correction, 0);
}

// √(Σ x² / divisor): the 2-norm, or the standard deviation if it `centers` x first.
Tensor root_of_squares(std::string_view op, const Tensor& x, const ReducedAxes& over, bool centers,
                       int64_t divisor) {
  const auto [squares, scale] = kernels::sum_of_squares(x, over.axes, centers);
  Tensor value = map(Unary::sqrt, divisor == 1 ? squares : divided(squares, divisor));
  if (scale.unit.defined()) value = map(Binary::mul, value, scale.unit);
  return record({op, {{"axes", over.axes}, {"divisor", divisor}}}, over.as_result(value),
                wrt(x, [=, scale = scale](const Tensor& g, const Tensor& y) {
                  // The gradient is the same at any scale, so it is taken at the safe one.
                  const Tensor u = scale.unit.defined() ? (x - scale.origin) / scale.unit : x;
                  const Tensor root = u.is(x) ? y : root_of_squares(op, u, over, centers, divisor);
                  const Tensor factor = over.align(g / infinite_at_zero(root));
                  return centers ? deviations(u, over.axes) * (factor / divisor) : u * factor;
                }));
}

// `pow` of a tensor that is not negative, with gradient 0 at 0 even where the slope is infinite.
Tensor pow_flat_at_zero(const Tensor& x, double p) {
  if (p >= 1) return pow(x, p);
  const Tensor is_zero = x == 0;
  return where(is_zero, std::pow(0.0, p), pow(where(is_zero, 1, x), p));
}

// Dividing by the element that weighs most keeps the powers from overflowing.
Tensor p_norm(const Tensor& x, double p, const ReducedAxes& over) {
  const Tensor sizes = abs(x);
  const Tensor most = over.count == 0
                          ? ones({}, x.dtype())
                          : kernels::reduce(p > 0 ? Reducer::max : Reducer::min, sizes, over.axes);
  const Tensor unit = where(logical_and(most > 0, most < HUGE_VAL), most, 1);
  const Tensor powers = sum(pow_flat_at_zero(sizes / unit, p), over.axes, true);
  return reshape(pow_flat_at_zero(powers, 1 / p) * unit, over.result);
}

Tensor reduce_truth(std::string_view op, Reducer reducer, const Tensor& x, const Axes& axes,
                    bool keepdim) {
  const ReducedAxes over(op, x, axes, keepdim);
  if (over.count == 0) return full(over.result, reducer == Reducer::min);
  return record({op, {{"axes", over.axes}, {"keepdim", keepdim}}},
                over.reduce(reducer, to(x, DType::boolean)), without_gradient(x));
}

Tensor running_sum(const Tensor& x, int axis, bool reversed) {
  return record({"cumsum", {{"axis", axis}, {"reversed", reversed}}},
                kernels::cumsum(x, axis, reversed),
                wrt(x, [=](const Tensor& g) { return running_sum(g, axis, !reversed); }));
}

}  // namespace

Tensor sum(const Tensor& x) { return sum(x, every_axis(x)); }

Tensor sum(const Tensor& x, const Axes& axes, Flag keepdim) {
  const ReducedAxes over("sum", x, axes, keepdim);
  return record(
      {"sum", {{"axes", over.axes}, {"keepdim", bool{keepdim}}}}, over.reduce(Reducer::sum, x),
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
  return record({"sum", {{"axes", axes}}},
                kernels::reshape(kernels::reduce(Reducer::sum, x, axes), shape),
                wrt(x, [full = x.shape()](const Tensor& g) { return expand(g, full); }));
}

Tensor mean(const Tensor& x) { return mean(x, every_axis(x)); }

Tensor mean(const Tensor& x, const Axes& axes, Flag keepdim) {
  require_floating("mean", x);
  const ReducedAxes over("mean", x, axes, keepdim);
  return record({"mean", {{"axes", over.axes}, {"keepdim", bool{keepdim}}}},
                divided(over.reduce(Reducer::sum, x), over.count),
                wrt(x, [over, shape = x.shape()](const Tensor& g) {
                  return expand(over.align(g / over.count), shape);
                }));
}

Tensor var(const Tensor& x) { return var(x, every_axis(x)); }

Tensor var(const Tensor& x, const Axes& axes, Correction correction, Flag keepdim) {
  require_floating("var", x);
  const ReducedAxes over("var", x, axes, keepdim);
  const int64_t freedom = degrees_of_freedom("var", over, correction);
  const auto [squares, scale] = kernels::sum_of_squares(x, over.axes, true);
  Tensor value = divided(squares, freedom);
  if (scale.unit.defined())
    value = map(Binary::mul, map(Binary::mul, value, scale.unit), scale.unit);
  return record({"var", {{"axes", over.axes}, {"keepdim", bool{keepdim}}, {"divisor", freedom}}},
                over.as_result(value), wrt(x, [=, origin = scale.origin](const Tensor& g) {
                  return deviations(origin.defined() ? x - origin : x, over.axes) *
                         (over.align(g) * 2 / freedom);
                }));
}

Tensor stddev(const Tensor& x) { return stddev(x, every_axis(x)); }

Tensor stddev(const Tensor& x, const Axes& axes, Correction correction, Flag keepdim) {
  require_floating("std", x);
  const ReducedAxes over("std", x, axes, keepdim);
  return root_of_squares("std", x, over, true, degrees_of_freedom("std", over, correction));
}

Tensor logsumexp(const Tensor& x) { return logsumexp(x, every_axis(x)); }

Tensor logsumexp(const Tensor& input, const Axes& axes, Flag keepdim) {
  const Tensor x = to_floating(input);
  const ReducedAxes over("logsumexp", x, axes, keepdim);
  if (over.count == 0) return log(sum(x, axes, keepdim));
  // The result is the same for any shift, so the shift needs no gradient.
  const Tensor largest = amax(detach(x), axes, keepdim);
  const Tensor shift = where(abs(largest) == HUGE_VAL, 0, largest);
  const Tensor total = sum(exp(x - over.align(shift)), axes, keepdim);
  // Where every term is -infinity, no gradient must reach the logarithm of 0.
  return where(total == 0, -HUGE_VAL, log(total)) + shift;
}

Tensor norm(const Tensor& x, double p) { return norm(x, p, every_axis(x)); }

Tensor norm(const Tensor& x, double p, const Axes& axes, Flag keepdim) {
  require_floating("norm", x);
  const ReducedAxes over("norm", x, axes, keepdim);
  if (p == 2) return root_of_squares("norm", x, over, false, 1);
  if (p == 1) return sum(abs(x), axes, keepdim);
  if (p == 0) return sum(abs(sign(x)), axes, keepdim);
  if (std::isinf(p)) return p > 0 ? amax(abs(x), axes, keepdim) : amin(abs(x), axes, keepdim);
  return p_norm(x, p, over);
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
