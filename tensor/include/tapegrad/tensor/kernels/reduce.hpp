#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::kernels {

/// NaN wins `min` and `max`. Integers and bools sum and multiply to i64.
enum class Reducer { sum, sum_of_squares, min, max, product };

/// Reduces `axes` to size 1 and keeps them. Sums are added in blocks, which keeps them accurate.
Tensor reduce(Reducer reducer, const Tensor& x, const Axes& axes);

/// The i64 position of the first `min` or `max` along `axis`, which is kept with size 1.
Tensor arg_reduce(Reducer reducer, const Tensor& x, Axis axis);

}  // namespace tapegrad::kernels
