#pragma once

#include <tapegrad/tensor/random.hpp>

namespace tapegrad::data {

/// How far images are distorted at random, either way. The defaults suit MNIST.
struct Augmentation {
  double rotation = 12;   ///< degrees
  double scale = 0.1;     ///< a share of the size, drawn apart for width and height
  double shift = 2;       ///< pixels
  double shear = 6;       ///< degrees
  double elastic = 0;     ///< root-mean-square pixels of smooth displacement; about 1 suits MNIST
  int elastic_cells = 3;  ///< the displacement changes course this often across the image
  bool flip = false;      ///< mirror half of the images from left to right
};

/// Distorts images [N, C, H, W] or [N, H, W] in one bilinear resampling, with zeros beyond their
/// edges. The result is f32; u8 pixels are scaled to 0..1. What happens to image i depends only on
/// `stream` and on `first + i`.
Tensor augment(const Tensor& images, const Augmentation& augmentation = {},
               RandomStream stream = next_random_stream(), int64_t first = 0);

}  // namespace tapegrad::data
