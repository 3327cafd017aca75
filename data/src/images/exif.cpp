#include <libexif/exif-data.h>

#include "images/jpeg.hpp"
#include "images/raster.hpp"

namespace tapegrad::data {
namespace {

// The eXIf chunk, behind the signature that libexif expects. Some writers include that already.
std::string exif_of_png(std::string_view png) {
  constexpr size_t signature = 8, chunk_frame = 12;
  for (size_t at = signature; at + chunk_frame <= png.size();) {
    const size_t size =
        exif_get_long(reinterpret_cast<const uint8_t*>(&png[at]), EXIF_BYTE_ORDER_MOTOROLA);
    if (png.substr(at + 4, 4) == "eXIf") {
      const std::string_view chunk = png.substr(at + 8, size);
      return std::string("Exif\0\0", chunk.starts_with("Exif") ? 0 : 6).append(chunk);
    }
    at += size + chunk_frame;
  }
  return {};
}

int orientation_in(std::string_view bytes) {
  if (bytes.empty()) return 1;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(bytes.data()),
                              static_cast<unsigned>(bytes.size())),
      exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || entry->size < 2) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(exif.get());
  const bool is_long = entry->format == EXIF_FORMAT_LONG && entry->size >= 4;
  const uint32_t orientation =
      is_long ? exif_get_long(entry->data, order) : exif_get_short(entry->data, order);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

}  // namespace

int exif_orientation(std::string_view bytes) {
  if (is_jpeg(bytes)) return orientation_in(exif_of_jpeg(bytes));
  return bytes.starts_with("\x89PNG") ? orientation_in(exif_of_png(bytes)) : 1;
}

}  // namespace tapegrad::data
