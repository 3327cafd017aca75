#pragma once

#include <tapegrad/tensor/tensor.hpp>

// Kernels that treat each run along one axis as a sequence.
namespace tapegrad::kernels {

/// Running sums, from the far end if `reversed`. Integers and bools give i64.
Tensor cumsum(const Tensor& x, Axis axis, bool reversed = false);
/// Running products. Integers and bools give i64.
Tensor cumprod(const Tensor& x, Axis axis);
/// h[i] = x[i] + factors[i] · h[i - 1] or, if `reversed`, its transpose
/// h[i] = x[i] + factors[i + 1] · h[i + 1]. An h of 0 passes on 0, whatever the factor.
Tensor linear_recurrence(const Tensor& factors, const Tensor& x, Axis axis, bool reversed);

/// The i64 positions of the first `count` elements of a stable sort, in which NaN is the largest.
Tensor argsort(const Tensor& x, Axis axis, int64_t count, bool descending);

/// The i64 position of the first NaN, or else of the lower middle element of a stable sort. The
/// axis is kept with size 1.
Tensor median_position(const Tensor& x, Axis axis);

/// For each of `values`, how many elements of `sorted` are less, or no greater if `right`. `sorted`
/// has one axis, or one row for each row of `values`.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right);

}  // namespace tapegrad::kernels
