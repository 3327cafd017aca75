#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "images/jpeg.hpp"
#include "images/raster.hpp"

namespace {

// A small PNG can inflate to gigabytes, whatever size its header claims. This stops stb's buffers.
thread_local size_t largest_buffer = 0;

void* grow_buffer(void* buffer, size_t size) {
  return size <= largest_buffer ? std::realloc(buffer, size) : nullptr;
}

// zlib is quicker than stb's own compressor, and its files are smaller.
unsigned char* deflate_for_png(const unsigned char* bytes, int count, int* packed_count,
                               int /*level*/) {
  uLongf size = compressBound(count);
  auto* packed = static_cast<unsigned char*>(std::malloc(size));
  if (packed == nullptr || compress2(packed, &size, bytes, count, Z_BEST_SPEED) != Z_OK) {
    std::free(packed);
    return nullptr;
  }
  *packed_count = static_cast<int>(size);
  return packed;
}

}  // namespace

// stb is compiled here, with internal linkage, so it cannot clash with a user's own copy.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#define STBI_ASSERT(condition) static_cast<void>(0)
#define STBI_MALLOC(size) std::calloc(size, 1)
#define STBI_REALLOC grow_buffer
#define STBI_FREE std::free
#include <stb_image.h>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#define STBIW_ZLIB_COMPRESS deflate_for_png
#define STBIW_CRC32(bytes, count) static_cast<unsigned>(crc32(0, bytes, count))
#include <stb_image_write.h>

namespace tapegrad::data {
namespace {

// stb takes zeros for whatever a file lacks, so we watch for it asking past the end.
struct Source {
  std::string_view rest;
  bool ran_out = false;

  static int read(void* source, char* out, int wanted) {
    Source& self = *static_cast<Source*>(source);
    const size_t count = self.rest.copy(out, wanted);
    self.rest.remove_prefix(count);
    if (count == 0 && wanted > 0) self.ran_out = true;
    return static_cast<int>(count);
  }
  static void skip(void* source, int count) {
    std::string_view& rest = static_cast<Source*>(source)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int at_end(void* source) { return static_cast<Source*>(source)->rest.empty() ? 1 : 0; }

  // After a JPEG's scan, stb looks for the next marker, and asks `at_end` before each byte. It
  // would take any 0xFF in a camera's padding for that marker, so the padding is dropped then.
  // Reads stop before each 0xFF, so that none is waiting in stb's buffer.
  static int read_jpeg(void* source, char* out, int wanted) {
    const std::string_view next = static_cast<Source*>(source)->rest.substr(0, wanted);
    return read(source, out, static_cast<int>(std::min<size_t>(next.find('\xFF', 1), wanted)));
  }
  static int at_end_of_jpeg(void* source) {
    skip_to_jpeg_marker(static_cast<Source*>(source)->rest);
    return at_end(source);
  }
};

}  // namespace

Raster decode_with_stb(std::string_view bytes, int64_t densest) {
  int width = 0, height = 0, channels = 0;
  if (stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                            static_cast<int>(bytes.size()), &width, &height, &channels) == 0) {
    fail(image_op, "its header is damaged, claims too many pixels, or is of an unusual kind");
  }
  const int64_t rows = std::abs(int64_t{height});  // negative in a BMP that runs downwards
  check_claimed_size(rows, width, bytes.size(), densest);
  largest_buffer = 20 * rows * width + 2 * bytes.size() + (1 << 20);

  Source source{bytes};
  const auto callbacks =
      is_jpeg(bytes) ? stbi_io_callbacks{Source::read_jpeg, Source::skip, Source::at_end_of_jpeg}
                     : stbi_io_callbacks{Source::read, Source::skip, Source::at_end};
  Raster raster;
  // stb converts a JPEG's colours in vectors only if it may write four channels.
  raster.is_padded = is_jpeg(bytes) && channels == 3;
  errno = 0;
  raster.pixels.reset(stbi_load_from_callbacks(&callbacks, &source, &width, &height, &channels,
                                               raster.is_padded ? 4 : 0));
  if (!raster.pixels && errno == ENOMEM) throw std::bad_alloc();
  if (source.ran_out) fail(image_op, "it is cut short");
  if (!raster.pixels) {
    const char* reason = stbi_failure_reason();
    fail(image_op, "it is damaged or cut short: {}", reason ? reason : "no cause given");
  }
  raster.height = height;
  raster.width = width;
  raster.channels = raster.is_padded ? 4 : channels;
  return raster;
}

std::string encode_with_stb(const uint8_t* pixels, int height, int width, int channels) {
  int size = 0;
  const std::unique_ptr<uint8_t, Raster::Free> png(
      stbi_write_png_to_mem(pixels, 0, width, height, channels, &size));
  if (!png) throw std::bad_alloc();
  return {png.get(), png.get() + size};
}

}  // namespace tapegrad::data
