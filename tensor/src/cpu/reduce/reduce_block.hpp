#pragma once

#include <tapegrad/tensor/kernels/reduce.hpp>

namespace tapegrad::cpu {

/// Reduces `count` runs of `length` elements to `count` packed results. With a `step` of 1 the
/// runs follow one another; otherwise they lie side by side, their elements `step` apart.
using BlockReducer = void (*)(const void* in, void* out, int64_t count, int64_t length,
                              int64_t step);

constexpr bool is_extreme(kernels::Reducer reducer) {
  return reducer == kernels::Reducer::min || reducer == kernels::Reducer::max;
}

/// The dtype of what `reducer` makes of `dtype`.
inline DType reduced_type(kernels::Reducer reducer, DType dtype) {
  return is_extreme(reducer) ? dtype : promote_types(dtype, DType::i64);
}

BlockReducer block_reducer(kernels::Reducer reducer, DType dtype);

}  // namespace tapegrad::cpu
