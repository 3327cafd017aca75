#pragma once

#include <tapegrad/autograd/ops/views.hpp>

namespace tapegrad {

/// Zeros of `shape`, with `values` where `diagonal(_, offset, first, second)` lies.
Tensor on_diagonal(const Shape& shape, const Tensor& values, int64_t offset, Axis first,
                   Axis second);

}  // namespace tapegrad
