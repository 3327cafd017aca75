#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <vector>

namespace tapegrad {

/// Joins tensors along an axis that they have. Dtypes are promoted.
Tensor cat(const std::vector<Tensor>& tensors, Axis axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& tensors, Axis axis = 0);

// The pieces are views. Their gradients are joined once, so these are cheaper than many slices.

/// Pieces of `size` entries; the last may be shorter.
std::vector<Tensor> split(const Tensor& x, Integer size, Axis axis = 0);
/// Pieces of the given sizes, which must add up to the axis.
std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes, Axis axis = 0);
/// At most `chunks` equal pieces; the last may be shorter.
std::vector<Tensor> chunk(const Tensor& x, Integer chunks, Axis axis = 0);
/// Each entry along an axis, which is dropped.
std::vector<Tensor> unbind(const Tensor& x, Axis axis = 0);

}  // namespace tapegrad
