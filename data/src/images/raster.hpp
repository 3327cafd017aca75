#pragma once

#include <tapegrad/data/picture.hpp>

#include <cstdlib>

#include "images/plane.hpp"

namespace tapegrad::data {

inline constexpr std::string_view image_op = "load_picture";

/// Pixels as a decoder gives them: row by row, with the channels of each together.
/// Two channels are grey and alpha; four are RGB and alpha, or RGB and padding.
struct Raster {
  struct Free {
    void operator()(uint8_t* pixels) const { std::free(pixels); }
  };
  int64_t height = 0, width = 0, channels = 0;
  std::unique_ptr<uint8_t, Free> pixels{};
  bool is_padded = false;
};

/// Throws if an image of this size is beyond the limits, or if its file is too short to hold it
/// even at `densest` pixels a byte.
void check_claimed_size(int64_t height, int64_t width, size_t file_size, int64_t densest);

Raster decode_with_stb(std::string_view bytes, int64_t densest);
std::string encode_with_stb(const uint8_t* pixels, int height, int width, int channels);

/// PBM, PGM or PPM, as text or binary, with any maximum. stb_image misreads several of these.
Raster decode_pnm(std::string_view bytes);

/// The EXIF orientation of a JPEG or PNG file, from 1 to 8. It is 1, upright, if there is none.
int exif_orientation(std::string_view bytes);

/// Throws from `op` unless `image` is u8 [1 or 3, height, width], and not empty.
void require_image(std::string_view op, const Tensor& image);
/// Throws from `op` unless an image may have this size.
void check_image_size(std::string_view op, int64_t height, int64_t width);

Tensor resize_with(std::string_view op, Filter filter, const Tensor& image, int64_t height,
                   int64_t width);

}  // namespace tapegrad::data
