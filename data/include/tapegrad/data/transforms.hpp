#pragma once

#include <tapegrad/tensor/random.hpp>
#include <tapegrad/tensor/size2d.hpp>

#include <utility>

// torchvision's transforms, with its defaults. Each takes one image, u8 [1 or 3, height, width].
namespace tapegrad::data {

/// Both are antialiased, as Pillow's are.
enum class Resampling { bilinear, bicubic };

/// Scales the image so that its shorter side is `size`: torchvision's `Resize(size)`.
Tensor resize_shorter_side(const Tensor& image, Integer size,
                           Resampling interpolation = Resampling::bilinear);

/// The middle of the image, with black around one that is too small.
Tensor center_crop(const Tensor& image, Size2d size);

struct RandomCropOptions {
  std::pair<double, double> scale{0.08, 1};           ///< the crop's share of the area
  std::pair<double, double> ratio{3.0 / 4, 4.0 / 3};  ///< its width over its height
  Resampling interpolation = Resampling::bilinear;
};

/// A part of the image of random area, shape and place, stretched to `size`.
Tensor random_resized_crop(const Tensor& image, Size2d size, const RandomCropOptions& options = {},
                           RandomStream stream = next_random_stream());

/// Mirrors the image from left to right, with probability `p`.
Tensor random_horizontal_flip(const Tensor& image, double p = 0.5,
                              RandomStream stream = next_random_stream());

/// f32 (pixel - mean) / stddev, with one value for each channel or one for all. It also takes
/// batches [N, C, H, W] and floating-point pixels; u8 pixels are first scaled to 0..1.
Tensor normalize(const Tensor& image, const std::vector<double>& mean,
                 const std::vector<double>& stddev);

}  // namespace tapegrad::data
