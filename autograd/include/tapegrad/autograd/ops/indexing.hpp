#pragma once

#include <tapegrad/autograd/ops/operand.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>

// Indices are i64, and one out of range is an error. Nothing here changes its arguments.
namespace tapegrad {

/// `x[2]`: one entry of the first axis. In every `index`, negative positions count from the end.
template <IntegerType Position>
Tensor index(const Tensor& x, Position position) {
  return select(x, 0, position);
}
/// `index(x, {1, 2})`: one entry of each leading axis.
Tensor index(const Tensor& x, const Shape& positions);
/// `x[key]`. An i64 key picks entries of the first axis, and gives the result its shape. A bool key
/// has the shape of the leading axes, and picks the entries where it holds.
Tensor index(const Tensor& x, const Tensor& key);
/// The same with the key in a vector, like a list in Python: `x[std::vector{0, 2}]` is two rows.
template <std::integral T>
Tensor index(const Tensor& x, const std::vector<T>& key) {
  return index(x, tensor(key, IntegerType<T> ? DType::i64 : DType::boolean));
}

/// The entries along `axis` that the one-axis `indices` name.
Tensor index_select(const Tensor& x, Axis axis, const Tensor& indices);
/// `x` with entry i of `source` added to entry `indices[i]`, along `axis`.
Tensor index_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);

/// For axis 1, result[i][j] = x[i][indices[i][j]].
Tensor gather(const Tensor& x, Axis axis, const Tensor& indices);
/// For axis 1, `x` with source[i][j] added to element [i][indices[i][j]].
Tensor scatter_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);

/// The elements where the bool `mask` holds, along one axis. The two broadcast together.
Tensor masked_select(const Tensor& x, const Tensor& mask);

/// i64 with a new last axis, 1 at each label. By default there are as many classes as it takes.
Tensor one_hot(const Tensor& labels, Integer num_classes = -1);

}  // namespace tapegrad
