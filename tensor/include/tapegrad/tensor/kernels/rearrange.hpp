#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <functional>

// Each of these gives a new row-major tensor.
namespace tapegrad::kernels {

/// Tensors that agree in all sizes but that of `axis`, converted to the widest of their dtypes.
Tensor cat(std::span<const Tensor> tensors, Axis axis);

/// `x`, with `source` in the view that `region` takes of it. Errors come from `op`.
Tensor replace(std::string_view op, const Tensor& x, const Tensor& source,
               const std::function<Tensor(const Tensor&)>& region);

Tensor flip(const Tensor& x, const Axes& axes);

enum class Triangle { lower, upper };
/// `x` with zeros beyond `diagonal` of its last two axes.
Tensor keep_triangle(Triangle kept, const Tensor& x, int64_t diagonal);

}  // namespace tapegrad::kernels
