#pragma once

#include <tapegrad/autograd/ops/operand.hpp>
#include <tapegrad/autograd/ops/subscripts.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>

// Indices are i64, and one out of range is an error. Nothing here changes its arguments.
namespace tapegrad {

/// The entries along `axis` that the one-axis `indices` name.
Tensor index_select(const Tensor& x, Axis axis, const Tensor& indices);
/// `x` with entry i of `source` added to entry `indices[i]`, along `axis`.
Tensor index_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);

/// For axis 1, result[i][j] = x[i][indices[i][j]].
Tensor gather(const Tensor& x, Axis axis, const Tensor& indices);
/// For axis 1, `x` with source[i][j] added to element [i][indices[i][j]].
Tensor scatter_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);
/// The same, but it replaces the elements. Of repeated indices the last wins, and gets the
/// gradient.
Tensor scatter(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);
Tensor scatter(const Tensor& x, Axis axis, const Tensor& indices, Scalar value);

/// The i64 coordinates of the elements that are not 0, in row-major order: [count, x.dim()].
Tensor nonzero(const Tensor& x);

/// The elements where the bool `mask` holds, along one axis. The two broadcast together.
Tensor masked_select(const Tensor& x, const Tensor& mask);

/// i64 with a new last axis, 1 at each label. By default there are as many classes as it takes.
Tensor one_hot(const Tensor& labels, Integer num_classes = -1);

}  // namespace tapegrad
