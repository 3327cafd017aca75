#pragma once

#include <tapegrad/tensor/kernels/reduce.hpp>

namespace tapegrad::cpu {

/// Reduces `count` runs of `length` elements to `count` packed results. With a `step` of 1 the
/// runs follow one another; otherwise they lie side by side, their elements `step` apart.
using BlockReducer = void (*)(const void* in, void* out, int64_t count, int64_t length,
                              int64_t step);

/// Sums are for f32, f64 and i64 alone.
BlockReducer block_reducer(kernels::Reducer reducer, DType dtype);

}  // namespace tapegrad::cpu
