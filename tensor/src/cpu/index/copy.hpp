#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::cpu {

/// `copy_into` for a tensor that the kernel has just made, or a view of one: it checks nothing,
/// and is no write in place.
void fill_fresh(const Tensor& fresh, const Tensor& source);

}  // namespace tapegrad::cpu
