#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Kernels that treat each run along one axis as a sequence.
namespace tapegrad::kernels {

/// Running sums, from the far end if `reversed`. Integers and bools give i64.
Tensor cumsum(const Tensor& x, Axis axis, bool reversed = false);

/// The i64 positions of the first `count` elements of a stable sort, in which NaN is the largest.
Tensor argsort(const Tensor& x, Axis axis, int64_t count, bool descending);

}  // namespace tapegrad::kernels
