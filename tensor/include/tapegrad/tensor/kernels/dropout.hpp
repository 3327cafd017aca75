#pragma once

#include <tapegrad/tensor/random.hpp>

namespace tapegrad::kernels {

/// `count` elements of a larger `dropout_mask`, from element `first` on, without drawing the rest.
Tensor dropout_mask_part(int64_t first, int64_t count, DType dtype, double p, RandomStream stream);

}  // namespace tapegrad::kernels
