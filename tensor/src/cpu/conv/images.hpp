#pragma once

#include <tapegrad/tensor/kernels/window.hpp>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::cpu {

using kernels::Window;
using kernels::WindowAxis;

/// Elements [N, C, ...] that nothing has set yet, with the channels last in memory.
Tensor uninitialized_channels_last(const Shape& shape, DType dtype);

/// Throws from `op` unless floating-point `x` has the shape and dtype that a kernel was set up for.
void require_layout(std::string_view op, const Tensor& x, const Shape& shape, DType dtype);

/// The memory of a tensor [N, C, H, W].
template <class T>
struct Images {
  explicit Images(const Tensor& x)
      : data(output<std::remove_const_t<T>>(x)),
        count(x.shape()[0]),
        channels(x.shape()[1]),
        height(x.shape()[2]),
        width(x.shape()[3]),
        image_stride(x.strides()[0]),
        channel_stride(x.strides()[1]),
        row_stride(x.strides()[2]),
        column_stride(x.strides()[3]) {}

  T* at(int64_t image, int64_t row, int64_t column = 0, int64_t channel = 0) const {
    return data + image * image_stride + row * row_stride + column * column_stride +
           channel * channel_stride;
  }
  /// Rows of all images, counted as one sequence.
  int64_t lines() const { return count * height; }

  T* data;
  int64_t count, channels, height, width;
  int64_t image_stride, channel_stride, row_stride, column_stride;
};

/// The integers from `begin` up to, but without, `end`.
struct Range {
  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
  int64_t begin, end;
};

/// Those i in [0, count) for which `first + i * step` lies in `allowed`.
inline Range steps_within(Range allowed, int64_t first, int64_t step, int64_t count) {
  const auto steps_below = [=](int64_t limit) {
    if (limit <= first) return int64_t{0};
    return first + count * step <= limit ? count : ceil_div(limit - first, step);
  };
  return {steps_below(allowed.begin), steps_below(allowed.end)};
}

}  // namespace tapegrad::cpu
