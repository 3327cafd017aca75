#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Indices are i64; one that is negative or too large throws. Those with a source return a changed
// copy of `x`, and write in the order of the indices at any thread count.
namespace tapegrad::kernels {

Tensor index_select(const Tensor& x, Axis axis, const Tensor& indices);
Tensor index_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);

Tensor gather(const Tensor& x, Axis axis, const Tensor& indices);
Tensor scatter_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);
Tensor scatter(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source);
/// Like `scatter`, but each element of `source` changes places with the one that it replaces, last
/// to first if `reversed`. Gives the changed copies of `x` and `source`.
std::vector<Tensor> scatter_swap(const Tensor& x, Axis axis, const Tensor& indices,
                                 const Tensor& source, bool reversed);

/// The row-major positions at which a bool tensor holds.
Tensor true_positions(const Tensor& mask);

/// The same as coordinates: [count, mask.dim()].
Tensor true_coordinates(const Tensor& mask);

}  // namespace tapegrad::kernels
