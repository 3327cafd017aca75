#pragma once

#include <tapegrad/tensor/size2d.hpp>
#include <tapegrad/tensor/tensor.hpp>

// What convolution and pooling share. Their kernels take images [N, C, H, W] with any strides, and
// give them with the channels last in memory, so that vectors run over channels.
namespace tapegrad::kernels {

/// A window that slides along one axis.
struct WindowAxis {
  /// The input position under a tap of the window at `output`. Outside the input lies padding.
  int64_t source(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - padding;
  }
  /// From the first tap to the last, both included.
  int64_t extent() const { return (size - 1) * dilation + 1; }

  int64_t size, stride, padding, dilation;
};

struct Window {
  Window(WindowAxis rows, WindowAxis columns) : rows(rows), columns(columns) {}
  /// Throws from `op` on a value that is out of range.
  Window(std::string_view op, Size2d size, Size2d stride, Size2d padding, Size2d dilation);

  /// How often the window fits in the padded `input`. Throws from `op` if it never does.
  Size2d output_size(std::string_view op, Size2d input, bool ceil_mode = false) const;
  int64_t taps() const { return rows.size * columns.size; }

  WindowAxis rows, columns;
};

/// The sizes of the last two axes.
inline Size2d image_size(const Tensor& x) { return {x.size(-2), x.size(-1)}; }

/// `x` [N, C, ...] itself if it is packed with its channels last, else such a copy.
Tensor channels_last(const Tensor& x);

}  // namespace tapegrad::kernels
