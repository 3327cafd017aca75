#pragma once

#include <tapegrad/tensor/kernels/elementwise.hpp>

namespace tapegrad::cpu {

// Arithmetic on i64, u8 and bool. It wraps around on overflow, and throws for a function that
// needs floating-point numbers.
Tensor map_integers(kernels::Unary function, const Tensor& x);
Tensor map_integers(kernels::Binary function, const Tensor& a, const Tensor& b);

}  // namespace tapegrad::cpu
