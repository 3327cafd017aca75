#pragma once

#include <array>

#include "cpu/conv/images.hpp"

namespace tapegrad::cpu {

/// Steps through the Winograd tiles, squares of 2x2 pixels, that cover a batch of images, row by
/// row.
class WinogradTile {
 public:
  /// Tile `number` of images with this size.
  WinogradTile(Size2d size, int64_t number)
      : size_(size),
        image_(number / count_in(size)),
        row_(number % count_in(size) / ceil_div(size.width, 2) * 2),
        column_(number % ceil_div(size.width, 2) * 2) {}

  static int64_t count_in(Size2d size) {
    return ceil_div(size.height, 2) * ceil_div(size.width, 2);
  }

  void advance() {
    if ((column_ += 2) < size_.width) return;
    column_ = 0;
    if ((row_ += 2) < size_.height) return;
    row_ = 0;
    ++image_;
  }

  /// The n x n pixels of `images` that start `padding` before this tile, with `outside` in place of
  /// those that do not exist.
  template <int n, class T>
  [[gnu::always_inline]] std::array<T*, size_t{n} * n> pixels(const Images<T>& images,
                                                              Size2d padding, T* outside) const {
    const int64_t top = row_ - padding.height, left = column_ - padding.width;
    const int64_t corner =
        image_ * images.image_stride + top * images.row_stride + left * images.column_stride;
    std::array<T*, size_t{n} * n> found;
#pragma GCC unroll 16
    for (int i = 0; i < n * n; ++i) {
      const int64_t row = i / n, column = i % n;
      const bool exists =
          is_below(top + row, images.height) && is_below(left + column, images.width);
      found[i] =
          exists ? images.data + (corner + row * images.row_stride + column * images.column_stride)
                 : outside;
    }
    return found;
  }

 private:
  // And not negative, in one comparison.
  static bool is_below(int64_t index, int64_t limit) {
    return static_cast<uint64_t>(index) < static_cast<uint64_t>(limit);
  }

  Size2d size_;
  int64_t image_, row_, column_;
};

}  // namespace tapegrad::cpu
