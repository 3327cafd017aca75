#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

namespace tapegrad {

/// The rows of `weight` [count, width] that the i64 `indices` [...] name, as [..., width].
/// Row `padding_idx`, which counts from the end if it is negative, gets a gradient of zero.
Tensor embedding(const Tensor& indices, const Tensor& weight,
                 std::optional<int64_t> padding_idx = {});

}  // namespace tapegrad
