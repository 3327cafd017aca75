#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Kernels on vectors as points in space. Their arguments have one dtype, and are not checked.
namespace tapegrad::kernels {

/// The cross products along an axis of size 3, of two tensors of one shape.
Tensor cross(const Tensor& a, const Tensor& b, int axis);

/// Replaces each NaN of the fresh, row-major `distances` [batch, n, m] by the p-norm distance from
/// a row of `a` [batch, n, d] to a row of `b` [batch, m, d].
void fill_in_distances(const Tensor& distances, const Tensor& a, const Tensor& b, double p);
/// The gradient of `a`, from `g`, that of the distances. A pair whose `g` is 0 is skipped.
Tensor distances_backward(const Tensor& g, const Tensor& distances, const Tensor& a,
                          const Tensor& b, double p);

}  // namespace tapegrad::kernels
