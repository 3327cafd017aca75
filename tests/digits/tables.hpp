#pragma once

#include <fmt/format.h>

#include <string>

namespace digits::testing {

/// The start of a command that trains a small model in no time.
inline const std::string quick = "train --hidden 16 --epochs 2 --lr 0.01 --augment none ";

/// A pixel, in 0..255, of a 6 by 6 image with a bright row whose place is its class. The first 200
/// images all differ.
inline int stripe_pixel(int image, int pixel, int classes) {
  return pixel / 6 == image % classes ? 200 + image % 50 : (image + pixel) % 40;
}

/// Rows of a label and such an image, for the images from `first` to before `end`.
inline std::string stripe_rows(int first, int end, int classes) {
  std::string rows;
  for (int image = first; image < end; ++image) {
    rows += std::to_string(image % classes);
    for (int pixel = 0; pixel < 36; ++pixel) {
      rows += fmt::format(",{}", stripe_pixel(image, pixel, classes));
    }
    rows += "\n";
  }
  return rows;
}

inline std::string stripes_csv(int rows, int classes) {
  std::string table = "label";
  for (int pixel = 0; pixel < 36; ++pixel) table += fmt::format(",pixel{}", pixel);
  return table + "\n" + stripe_rows(0, rows, classes);
}

}  // namespace digits::testing
