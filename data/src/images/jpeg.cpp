#include "images/jpeg.hpp"

#include <algorithm>
#include <cstdint>

namespace tapegrad::data {
namespace {

using namespace std::string_view_literals;

// The byte after 0xFF in a marker.
constexpr uint8_t first_marker = 0xC0, first_restart = 0xD0, last_restart = 0xD7;
constexpr uint8_t start_of_image = 0xD8, end_of_image = 0xD9, start_of_scan = 0xDA, app1 = 0xE1;

uint8_t byte_at(std::string_view bytes, size_t place) {
  return place < bytes.size() ? static_cast<uint8_t>(bytes[place]) : 0;
}

bool is_restart(uint8_t code) { return code >= first_restart && code <= last_restart; }

// Removes the next segment from `rest` and returns it, with its marker. A scan includes its
// compressed data. Empty at the end of the image.
std::string_view take_segment(std::string_view& rest) {
  skip_to_jpeg_marker(rest);
  const std::string_view start = rest;
  const uint8_t marker = byte_at(rest, 1);
  const bool has_length = marker != start_of_image && marker != end_of_image;
  const size_t size = 2 + (has_length ? byte_at(rest, 2) * 256 + byte_at(rest, 3) : 0);
  rest.remove_prefix(std::min(size, rest.size()));
  if (marker == start_of_scan) skip_to_jpeg_marker(rest);
  std::string_view segment = start.substr(0, start.size() - rest.size());
  // Some cameras write a restart marker after the last block too.
  if (marker == start_of_scan && segment.end()[-2] == '\xFF' && is_restart(segment.back()))
    segment.remove_suffix(2);
  if (marker == end_of_image) rest = {};
  return segment;
}

}  // namespace

void skip_to_jpeg_marker(std::string_view& bytes) {
  size_t at = bytes.find('\xFF');
  for (; at != std::string_view::npos; at = bytes.find('\xFF', at + 1)) {
    const uint8_t code = byte_at(bytes, at + 1);
    if (code >= first_marker && code != 0xFF && !is_restart(code)) break;
  }
  bytes.remove_prefix(std::min(at, bytes.size()));
}

std::string without_stray_bytes(std::string_view jpeg) {
  std::string segments;
  segments.reserve(jpeg.size());
  while (!jpeg.empty()) segments += take_segment(jpeg);
  return segments;
}

std::string_view exif_of_jpeg(std::string_view jpeg) {
  while (!jpeg.empty()) {
    const std::string_view segment = take_segment(jpeg);
    const std::string_view contents = segment.substr(std::min<size_t>(4, segment.size()));
    if (byte_at(segment, 1) == app1 && contents.starts_with("Exif\0\0"sv)) return contents;
    if (byte_at(segment, 1) == start_of_scan) break;
  }
  return {};
}

}  // namespace tapegrad::data
