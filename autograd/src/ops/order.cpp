#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/order.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/indexing.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>

#include <cmath>

#include "ops/promote.hpp"
#include "ops/reduced_axes.hpp"

namespace tapegrad {
namespace {

using kernels::Reducer;

Tensor with_an_axis(const Tensor& x) { return x.dim() == 0 ? kernels::unsqueeze(x, 0) : x; }

// The gradient of a `y` that is chosen from among the elements of `x`, shared by those that tie.
auto shared_among_ties(const Tensor& x, const ReducedAxes& over) {
  return wrt(x, [=](const Tensor& g, const Tensor& y) {
    // A NaN is always the one chosen, but equals nothing.
    const Tensor ties = to(logical_or(x == over.align(y), x != x), x.dtype());
    return ties * over.align(g / over.reduce(Reducer::sum, ties));
  });
}

Tensor shared_extreme(std::string_view op, Reducer reducer, const Tensor& x, const Axes& axes,
                      bool keepdim) {
  const ReducedAxes over(op, x, axes, keepdim);
  return record({op, {{"axes", over.axes}, {"keepdim", keepdim}}}, over.reduce(reducer, x),
                shared_among_ties(x, over));
}

// The elements of `x` at `positions` along `axis`, and those positions, both given `shape`.
ValuesAndIndices take(const Op& op, const Tensor& x, int axis, const Tensor& positions,
                      const Shape& shape) {
  const Tensor lines = with_an_axis(x);
  const auto put_back = [axis, positions, from = lines.shape(),
                         original = x.shape()](const Backward& backward) {
    const Tensor g = reshape(backward.gradient, positions.shape());
    return std::vector{
        reshape(scatter_add(constant(from, 0, g.dtype()), axis, positions, g), original)};
  };
  const std::vector<Tensor> taken =
      record(op,
             {kernels::reshape(kernels::gather(lines, axis, positions), shape),
              kernels::reshape(positions, shape)},
             {x}, put_back, {.keep_outputs = false});
  return {taken[0], taken[1]};
}

ValuesAndIndices first_extreme(std::string_view op, Reducer reducer, const Tensor& x, Axis along,
                               bool keepdim) {
  const int axis = axis_of(op, along, x);
  return take({op, {{"axis", axis}, {"keepdim", keepdim}}}, x, axis,
              kernels::arg_reduce(reducer, with_an_axis(x), axis),
              ReducedAxes(op, x, axis, keepdim).result);
}

Tensor extreme_position(std::string_view op, Reducer reducer, const Tensor& x, Axis axis,
                        bool keepdim) {
  const ReducedAxes over(op, x, axis, keepdim);
  return record({op, {{"axis", axis}, {"keepdim", keepdim}}},
                kernels::reshape(kernels::arg_reduce(reducer, with_an_axis(x), axis), over.result),
                without_gradient(x));
}

int64_t length_along(std::string_view op, Axis axis, const Tensor& x) {
  return with_an_axis(x).shape()[axis_of(op, axis, x)];
}

ValuesAndIndices first_in_order(std::string_view op, const Tensor& x, Axis along, int64_t count,
                                bool descending) {
  const int axis = axis_of(op, along, x);
  const Tensor positions = kernels::argsort(with_an_axis(x), axis, count, descending);
  return take({op, {{"axis", axis}, {"k", count}, {"descending", descending}}}, x, axis, positions,
              x.dim() == 0 && count == 1 ? Shape{} : positions.shape());
}

}  // namespace

Tensor max(const Tensor& x) {
  return shared_extreme("max", Reducer::max, x, Axes::all(x.dim()), false);
}
Tensor min(const Tensor& x) {
  return shared_extreme("min", Reducer::min, x, Axes::all(x.dim()), false);
}

Tensor amax(const Tensor& x, const Axes& axes, Flag keepdim) {
  return shared_extreme("amax", Reducer::max, x, axes, keepdim);
}

Tensor amin(const Tensor& x, const Axes& axes, Flag keepdim) {
  return shared_extreme("amin", Reducer::min, x, axes, keepdim);
}

ValuesAndIndices max(const Tensor& x, Axis axis, Flag keepdim) {
  return first_extreme("max", Reducer::max, x, axis, keepdim);
}

ValuesAndIndices min(const Tensor& x, Axis axis, Flag keepdim) {
  return first_extreme("min", Reducer::min, x, axis, keepdim);
}

Tensor argmax(const Tensor& x) { return argmax(flatten(x), 0); }
Tensor argmin(const Tensor& x) { return argmin(flatten(x), 0); }

Tensor argmax(const Tensor& x, Axis axis, Flag keepdim) {
  return extreme_position("argmax", Reducer::max, x, axis, keepdim);
}

Tensor argmin(const Tensor& x, Axis axis, Flag keepdim) {
  return extreme_position("argmin", Reducer::min, x, axis, keepdim);
}

ValuesAndIndices sort(const Tensor& x, Axis axis, bool descending) {
  return first_in_order("sort", x, axis, length_along("sort", axis, x), descending);
}

Tensor argsort(const Tensor& x, Axis axis, bool descending) {
  const int64_t length = length_along("argsort", axis, x);
  return record(
      {"argsort", {{"axis", axis}, {"descending", descending}}},
      kernels::reshape(kernels::argsort(with_an_axis(x), axis, length, descending), x.shape()),
      without_gradient(x));
}

ValuesAndIndices topk(const Tensor& x, Integer k, Axis axis, bool largest) {
  return first_in_order("topk", x, axis, k, largest);
}

Tensor median(const Tensor& x) {
  const Tensor line = kernels::reshape(x, {x.numel()});
  const Tensor middle = x.numel() == 0 && is_floating(x.dtype())
                            ? full({}, NAN, x.dtype())
                            : kernels::gather(line, 0, kernels::median_position(line, 0));
  return record("median", kernels::reshape(middle, {}),
                shared_among_ties(x, {"median", x, Axes::all(x.dim()), false}));
}

ValuesAndIndices median(const Tensor& x, Axis along, Flag keepdim) {
  const int axis = axis_of("median", along, x);
  return take({"median", {{"axis", axis}, {"keepdim", bool{keepdim}}}}, x, axis,
              kernels::median_position(with_an_axis(x), axis),
              ReducedAxes("median", x, axis, keepdim).result);
}

Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchOptions& options) {
  const auto [rows, wanted] = promote(sorted, values);
  return record({"searchsorted", {{"right", options.right}}},
                kernels::searchsorted(rows, wanted, options.right), without_gradient(rows),
                without_gradient(wanted));
}

}  // namespace tapegrad
