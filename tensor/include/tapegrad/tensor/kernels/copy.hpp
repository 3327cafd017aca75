#pragma once

#include <tapegrad/tensor/scalar.hpp>
#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::kernels {

/// A row-major copy.
Tensor clone(const Tensor& x);
/// `x` itself if it is row-major, else a row-major copy.
Tensor contiguous(const Tensor& x);
/// `x` itself if it has that dtype, else a converted copy.
Tensor cast(const Tensor& x, DType dtype);

/// Whether both have one shape, one dtype and the same bits in each element.
bool same_bits(const Tensor& a, const Tensor& b);

/// Overwrites `target`, which may be a view, with `source` broadcast and converted to fit.
void copy_into(const Tensor& target, const Tensor& source);
void fill(const Tensor& target, Scalar value);

}  // namespace tapegrad::kernels
