#pragma once

#include <tapegrad/tensor/scalar.hpp>
#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::cpu {

/// Sets element i of a packed tensor just made to `start + (first + i) * step`, computed in f64 if
/// either number is floating-point and else in i64.
void fill_ramp(const Tensor& fresh, Scalar start, Scalar step, int64_t first = 0);

}  // namespace tapegrad::cpu
