#pragma once

#include <tapegrad/tensor/tensor.hpp>

// What batches are made with.
namespace tapegrad::kernels {

/// Entries `rows` along the first axis, in that order.
Tensor take_rows(const Tensor& x, std::span<const int64_t> rows);
/// The same for u8 pixels, which become f32 in 0..1 on the way.
Tensor take_pixels(const Tensor& x, std::span<const int64_t> rows);

/// Resamples images [N, C, H, W] bilinearly, with zeros beyond their edges. They are f32, or u8
/// that becomes f32 in 0..1. Each pixel is read from its own place plus an offset, given by a cubic
/// B-spline over f32 `offsets` [N, 2, G, G]: x, then y, in pixels. Control point i of an axis of
/// size S lies at (i - 1) * (S - 1) / (G - 3). Such a spline follows an affine map exactly.
Tensor warp_images(const Tensor& images, const Tensor& offsets);

}  // namespace tapegrad::kernels
