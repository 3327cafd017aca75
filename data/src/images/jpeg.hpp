#pragma once

#include <string>
#include <string_view>

namespace tapegrad::data {

inline bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8"); }

/// Drops what precedes the next segment's marker: compressed data, or stray bytes.
void skip_to_jpeg_marker(std::string_view& bytes);

/// A JPEG file without the bytes between its segments, which libjpeg passes over and stb refuses.
std::string without_stray_bytes(std::string_view jpeg);

/// The EXIF segment of a JPEG file, from "Exif" on. Empty if there is none.
std::string_view exif_of_jpeg(std::string_view jpeg);

}  // namespace tapegrad::data
