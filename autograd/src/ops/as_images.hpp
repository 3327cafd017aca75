#pragma once

#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/window.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {

/// Throws from `op` unless `x` is floating-point [N, C, ...] or [C, ...] with that many spatial
/// axes.
inline void require_images(std::string_view op, const Tensor& x, int spatial_axes) {
  if (x.dim() != spatial_axes + 1 && x.dim() != spatial_axes + 2) {
    const std::string_view axes = spatial_axes == 1 ? "L" : "H, W";
    fail(op, "input {} must be [N, C, {}] or [C, {}]", x.shape(), axes, axes);
  }
  if (x.shape().subrange(x.dim() - spatial_axes - 1, x.dim()).numel() == 0)
    fail(op, "input {} may be empty only along its batch axis", x.shape());
  require_floating(op, x);
}

/// Applies `op`, which takes [N, C, H, W], to an input that may lack the axes N and H.
template <class Op>
Tensor as_images(const Tensor& x, int spatial_axes, const Op& op) {
  if (x.dim() == 4) return op(x);
  if (x.dim() == spatial_axes + 1) return squeeze(as_images(unsqueeze(x, 0), spatial_axes, op), 0);
  return squeeze(op(unsqueeze(x, 2)), 2);
}

inline std::array<Attribute, 4> window_attributes(const kernels::Window& window) {
  const auto& [rows, columns] = window;
  return {{{"kernel_size", Size2d{rows.size, columns.size}},
           {"stride", Size2d{rows.stride, columns.stride}},
           {"padding", Size2d{rows.padding, columns.padding}},
           {"dilation", Size2d{rows.dilation, columns.dilation}}}};
}

/// Changes the layout once for several kernels, and for the rules that hold on to the result.
inline Tensor channels_last(const Tensor& x) {
  Tensor packed = kernels::channels_last(x);
  return packed.is(x) ? x : record("channels_last", std::move(packed), wrt(x, std::identity()));
}

}  // namespace tapegrad
