#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// `where(a == b, g, 0)` in one pass, for the rules of ops that pass on some elements unchanged.
Tensor where_equal(const Tensor& g, const Tensor& a, const Tensor& b);

}  // namespace tapegrad
