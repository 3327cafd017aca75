#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <filesystem>

// An image is a u8 tensor [channels, height, width], grey (1 channel) or RGB (3).
namespace tapegrad::data {

/// Images that claim more are refused before anything is decoded.
inline constexpr int64_t max_picture_pixels = int64_t{1} << 26;
inline constexpr int64_t max_picture_side = int64_t{1} << 15;

/// Reads PNG, JPEG, BMP, GIF or PNM, and turns it upright as its EXIF data says. What is
/// transparent becomes white, or black behind a light drawing.
Tensor load_picture(const std::filesystem::path& path);
/// The same from the bytes of such a file.
Tensor decode_picture(std::string_view bytes);

/// Writes an image, or a grey one of shape [height, width]. Floating-point pixels are in 0..1.
void save_png(const Tensor& image, const std::filesystem::path& path);
/// The bytes of that file.
std::string encode_png(const Tensor& image);

/// One channel, of brightness.
Tensor to_grey(const Tensor& image);
/// Stretches to a new size: by averaging where it shrinks, and bilinearly where it grows.
Tensor resize(const Tensor& image, Integer height, Integer width);

}  // namespace tapegrad::data
