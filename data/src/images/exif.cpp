#include <libexif/exif-data.h>

#include "images/raster.hpp"

namespace tapegrad::data {
namespace {

// libexif finds the data in a JPEG by itself, but not in a PNG's eXIf chunk.
std::string exif_of_png(std::string_view png) {
  constexpr size_t signature = 8, chunk_frame = 12;
  for (size_t at = signature; at + chunk_frame <= png.size();) {
    const size_t size =
        exif_get_long(reinterpret_cast<const uint8_t*>(&png[at]), EXIF_BYTE_ORDER_MOTOROLA);
    if (png.substr(at + 4, 4) == "eXIf")
      return std::string("Exif\0\0", 6).append(png.substr(at + 8, size));
    at += size + chunk_frame;
  }
  return {};
}

int orientation_in(std::string_view bytes) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(bytes.data()),
                              static_cast<unsigned>(bytes.size())),
      exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

}  // namespace

int exif_orientation(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8")) return orientation_in(bytes);
  const std::string chunk = bytes.starts_with("\x89PNG") ? exif_of_png(bytes) : "";
  return chunk.empty() ? 1 : orientation_in(chunk);
}

}  // namespace tapegrad::data
