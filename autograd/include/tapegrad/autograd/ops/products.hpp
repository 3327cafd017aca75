#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

// Products of vectors and tensors other than `matmul`, and distances. Dtypes are promoted.
namespace tapegrad {

/// Sums of products, with a letter for each axis: `einsum("ij,j->i", {a, b})`. Letters that the
/// output lacks are summed over. Without "->", it has those that occur once, in alphabetical order.
/// "..." stands for any number of axes, which broadcast.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

/// result[i][j] = a[i] * b[j].
Tensor outer(const Tensor& a, const Tensor& b);
/// The cross products along an axis of size 3, by default the first such. Other axes broadcast.
Tensor cross(const Tensor& a, const Tensor& b, std::optional<Axis> axis = {});
/// The sum of the main diagonal of a matrix.
Tensor trace(const Tensor& x);

/// The p-norm distance from each row of `a` [..., n, d] to each row of `b` [..., m, d], as
/// [..., n, m]. Leading axes broadcast. Where a distance is 0, so is its gradient.
Tensor cdist(const Tensor& a, const Tensor& b, double p = 2);

}  // namespace tapegrad
