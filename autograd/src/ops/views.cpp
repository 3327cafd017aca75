#include <tapegrad/autograd/ops/rearrange.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/arguments.hpp"
#include "ops/on_diagonal.hpp"

namespace tapegrad {
namespace {

auto reshape_back(const Tensor& x) {
  return wrt(x, [shape = x.shape()](const Tensor& g) { return reshape(g, shape); });
}

}  // namespace

Tensor reshape(Tensor viewed, const Shape& shape) {
  const Tensor x = std::move(viewed);
  return record({"reshape", {{"shape", shape}}}, kernels::reshape(x, shape), reshape_back(x));
}

Tensor flatten(Tensor viewed, Axis first, Axis last) {
  const Tensor x = std::move(viewed);
  Shape shape = x.dim() == 0 ? Shape{1} : x.shape();
  const int from = resolve_axis("flatten", first, shape), to = resolve_axis("flatten", last, shape);
  if (from > to) fail("flatten", "axis {} comes after axis {} in {}", from, to, shape);
  for (int axis = to; axis > from; --axis) {
    shape[from] *= shape[axis];
    shape.erase(axis);
  }
  return reshape(x, shape);
}

Tensor squeeze(Tensor viewed) {
  const Tensor x = std::move(viewed);
  return squeeze(x, Axes::all(x.dim()));
}

Tensor squeeze(Tensor viewed, const Axes& axes) {
  const Tensor x = std::move(viewed);
  const Axes candidates = axes_of("squeeze", axes, x);
  Shape shape;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (x.shape()[axis] != 1 || !candidates.contains(axis)) shape.push_back(x.shape()[axis]);
  }
  return reshape(x, shape);
}

Tensor unsqueeze(Tensor viewed, Axis axis) {
  const Tensor x = std::move(viewed);
  return record({"unsqueeze", {{"axis", axis}}}, kernels::unsqueeze(x, axis), reshape_back(x));
}

Tensor transpose(Tensor viewed, Axis first, Axis second) {
  Tensor x = std::move(viewed);
  if (x.dim() == 0 && axis_of("transpose", first, x) == axis_of("transpose", second, x)) return x;
  return record({"transpose", {{"first", first}, {"second", second}}},
                kernels::transpose(x, first, second),
                wrt(x, [=](const Tensor& g) { return transpose(g, first, second); }));
}

Tensor permute(Tensor viewed, const Axes& order) {
  const Tensor x = std::move(viewed);
  return record({"permute", {{"order", order}}}, kernels::permute(x, order),
                wrt(x, [order](const Tensor& g) {
                  Axes inverse = order;
                  for (int i = 0; i < order.size(); ++i)
                    inverse[resolve_axis("permute", order[i], g.shape())] = i;
                  return permute(g, inverse);
                }));
}

Tensor expand(const Tensor& x, const Shape& shape) {
  return record({"expand", {{"shape", shape}}}, kernels::expand(x, shape), wrt(x, std::identity()));
}

Tensor slice(Tensor viewed, Axis axis, Integer start, Integer end, Integer step) {
  const Tensor x = std::move(viewed);
  return record({"slice", {{"axis", axis}, {"start", start}, {"end", end}, {"step", step}}},
                kernels::slice(x, axis, start, end, step),
                wrt(x, [=, shape = x.shape()](const Tensor& g) {
                  return slice_scatter(constant(shape, 0, g.dtype()), g, axis, start, end, step);
                }));
}

Tensor narrow(Tensor viewed, Axis axis, Integer start, Integer length) {
  const Tensor x = std::move(viewed);
  const int64_t size = x.shape()[resolve_axis("narrow", axis, x.shape())];
  const int64_t first = start < 0 ? start + size : int64_t{start};
  if (first < 0 || length < 0 || length > size - first) {
    fail("narrow", "{} entries from {} on do not lie within axis {} of {}", int64_t{length},
         int64_t{start}, int64_t{axis}, x.shape());
  }
  return slice(x, axis, first, first + length);
}

Tensor select(Tensor viewed, Axis axis, Integer index) {
  const Tensor x = std::move(viewed);
  return record({"select", {{"axis", axis}, {"index", index}}}, kernels::select(x, axis, index),
                wrt(x, [=, shape = x.shape()](const Tensor& g) {
                  return select_scatter(constant(shape, 0, g.dtype()), g, axis, index);
                }));
}

Tensor diagonal(Tensor viewed, Integer offset, Axis first, Axis second) {
  const Tensor x = std::move(viewed);
  return record({"diagonal", {{"offset", offset}, {"first", first}, {"second", second}}},
                kernels::diagonal(x, offset, first, second),
                wrt(x, [=, shape = x.shape()](const Tensor& g) {
                  return on_diagonal(shape, g, offset, first, second);
                }));
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

Tensor clone(const Tensor& x) {
  return record("clone", kernels::clone(x), wrt(x, std::identity()));
}

}  // namespace tapegrad
