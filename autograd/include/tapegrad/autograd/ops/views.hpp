#pragma once

#include <tapegrad/tensor/tensor.hpp>

// These share the storage of their input where its strides allow. They take it by value and let go
// of it, so that `assign` can tell a view of a temporary copy, to which a write would be lost.
namespace tapegrad {

/// The `end` of a slice that has none.
inline constexpr int64_t to_the_end = INT64_MAX;

/// One size may be -1, which stands for whatever is left.
Tensor reshape(Tensor x, const Shape& shape);
/// Merges the axes from `first` to `last`, both included.
Tensor flatten(Tensor x, Axis first = 0, Axis last = -1);
/// Drops every axis of size 1, or those among `axes`.
Tensor squeeze(Tensor x);
Tensor squeeze(Tensor x, const Axes& axes);
Tensor unsqueeze(Tensor x, Axis axis);
Tensor transpose(Tensor x, Axis first, Axis second);
Tensor permute(Tensor x, const Axes& order);
/// Repeats axes of size 1 and adds leading ones; a size of -1 keeps that axis.
Tensor expand(const Tensor& x, const Shape& shape);

/// Python's `x[start:end:step]` along one axis: negative positions count from the end, and those
/// out of range are clipped. The step must be positive.
Tensor slice(Tensor x, Axis axis, Integer start = 0, Integer end = to_the_end, Integer step = 1);
/// `length` entries from `start` on, all of which must exist.
Tensor narrow(Tensor x, Axis axis, Integer start, Integer length);
/// One entry along an axis, which is dropped.
Tensor select(Tensor x, Axis axis, Integer index);
/// A diagonal of two axes, which are dropped, as a new last axis. Offset 0 is the main diagonal,
/// and positive ones lie above it.
Tensor diagonal(Tensor x, Integer offset = 0, Axis first = 0, Axis second = 1);

/// `x` in row-major order, copied only if it is not.
Tensor contiguous(const Tensor& x);
/// A row-major copy that shares nothing with `x`.
Tensor clone(const Tensor& x);

}  // namespace tapegrad
