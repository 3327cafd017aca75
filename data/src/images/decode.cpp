#include <tapegrad/tensor/reader.hpp>

#include "images/jpeg.hpp"
#include "images/raster.hpp"
#include "naming_file.hpp"

namespace tapegrad::data {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t max_file_size = uint64_t{1} << 29;

void check_file_size(uint64_t size) {
  if (size > max_file_size)
    fail(image_op, "it has {} MiB; the limit is {} MiB", size >> 20, max_file_size >> 20);
}

[[noreturn]] void refuse_format(std::string_view bytes) {
  struct Signature {
    size_t offset;
    std::string_view bytes, format;
  };
  static constexpr Signature known[] = {
      {4, "ftypavi", "AVIF"},   {4, "ftyphe", "HEIC"},      {4, "ftypmif1", "HEIC"},
      {8, "WEBP", "WebP"},      {0, "II*\0"sv, "TIFF"},     {0, "MM\0*"sv, "TIFF"},
      {0, "%PDF", "PDF"},       {0, "\xFF\x0A", "JPEG XL"}, {4, "JXL ", "JPEG XL"},
      {4, "jP  ", "JPEG 2000"}, {0, "8BPS", "Photoshop"},   {0, "<svg", "SVG"}};
  for (const Signature& signature : known) {
    if (bytes.substr(std::min(signature.offset, bytes.size())).starts_with(signature.bytes))
      fail(image_op, "{} files cannot be read; convert it to PNG or JPEG", signature.format);
  }
  io::Reader::of_bytes(image_op, bytes).refuse_if_known_format(bytes);
  fail(image_op, "it is not a PNG, JPEG, BMP, GIF or PNM image");
}

Raster decode_raster(std::string_view bytes) {
  constexpr int64_t densest_bitmap = 8, densest_compressed = 10'000;
  if (is_jpeg(bytes)) return decode_with_stb(without_stray_bytes(bytes), densest_compressed);
  if (bytes.starts_with("\x89PNG") || bytes.starts_with("GIF8"))
    return decode_with_stb(bytes, densest_compressed);
  if (bytes.starts_with("BM")) return decode_with_stb(bytes, densest_bitmap);
  if (bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6')
    return decode_pnm(bytes);
  refuse_format(bytes);
}

// White, unless that would hide the image: light strokes on nothing.
int backdrop_for(std::span<const uint8_t> samples, int64_t channels) {
  int64_t opacity = 0, darkness = 0;
  for (size_t i = 0; i < samples.size(); i += channels) {
    const int64_t alpha = samples[i + channels - 1];
    const int brightest = *std::max_element(&samples[i], &samples[i + channels - 1]);
    const int green_or_grey = samples[i + channels / 4];
    opacity += alpha;
    if (brightest < 192 || green_or_grey < 160) darkness += alpha;
  }
  const bool mostly_clear = opacity * 3 < 2 * 255 * std::ssize(samples) / channels;
  return mostly_clear && darkness * 200 < opacity ? 0 : 255;
}

// Blends the colours with a backdrop, in place.
void apply_alpha(const Raster& raster) {
  const int64_t channels = raster.channels;
  const std::span samples(raster.pixels.get(), raster.height * raster.width * channels);
  const int backdrop = backdrop_for(samples, channels);
  for (size_t i = 0; i < samples.size(); i += channels) {
    const int alpha = samples[i + channels - 1];
    if (alpha == 255) continue;
    for (uint8_t& colour : samples.subspan(i, channels - 1))
      colour = static_cast<uint8_t>((colour * alpha + backdrop * (255 - alpha) + 127) / 255);
  }
}

// How to walk stored samples so that they come out upright.
struct Walk {
  int64_t height, width, start, down, across;
};

Walk upright_walk(const Raster& raster, int orientation) {
  Walk walk{raster.height, raster.width, 0, raster.width * raster.channels, raster.channels};
  if (orientation >= 5) {
    std::swap(walk.height, walk.width);
    std::swap(walk.down, walk.across);
  }
  const auto reverse = [&](int64_t& step, int64_t count) {
    walk.start += step * (count - 1);
    step = -step;
  };
  if (orientation % 4 >= 2) reverse(walk.across, walk.width);
  if (orientation % 4 == 3 || orientation % 4 == 0) reverse(walk.down, walk.height);
  return walk;
}

Tensor to_planes(const Raster& raster, const Walk walk) {
  const int64_t colours = raster.channels < 3 ? 1 : 3;
  Tensor image = Tensor::uninitialized({colours, walk.height, walk.width}, DType::u8);
  uint8_t* planes = image.mutable_data<uint8_t>().data();
  // A turned image is read down its columns; narrow strips keep those rows in the cache.
  const int64_t strip = std::abs(walk.across) > raster.channels ? 64 : walk.width;
  for (int64_t left = 0; left < walk.width; left += strip) {
    const int64_t right = std::min(walk.width, left + strip);
    for (int64_t y = 0; y < walk.height; ++y) {
      for (int64_t colour = 0; colour < colours; ++colour) {
        const uint8_t* from = raster.pixels.get() + walk.start + y * walk.down + colour;
        uint8_t* to = planes + (colour * walk.height + y) * walk.width;
        if (walk.across == 4) {  // the usual case, which a known step lets the compiler vectorise
          for (int64_t x = left; x < right; ++x) to[x] = from[x * 4];
        } else {
          for (int64_t x = left; x < right; ++x) to[x] = from[x * walk.across];
        }
      }
    }
  }
  return image;
}

}  // namespace

void check_claimed_size(int64_t height, int64_t width, size_t file_size, int64_t densest) {
  if (height < 1 || width < 1) fail(image_op, "it claims to be {} x {} pixels", width, height);
  if (std::max(height, width) > max_picture_side || height * width > max_picture_pixels) {
    fail(image_op, "{} x {} pixels is beyond the limit of {} in all and {} a side", width, height,
         max_picture_pixels, max_picture_side);
  }
  if (height * width > densest * static_cast<int64_t>(file_size))
    fail(image_op, "it is cut short: {} bytes cannot hold {} x {} pixels", file_size, width,
         height);
}

Tensor decode_picture(std::string_view bytes) {
  check_file_size(bytes.size());
  const Raster raster = decode_raster(bytes);
  if (raster.channels % 2 == 0 && !raster.is_padded) apply_alpha(raster);
  return to_planes(raster, upright_walk(raster, exif_orientation(bytes)));
}

Tensor load_picture(const std::filesystem::path& path) {
  return naming_file(path, [&] {
    io::Reader reader = io::Reader::of_file(image_op, path);
    check_file_size(reader.remaining());
    return decode_picture(reader.read_up_to(reader.remaining()));
  });
}

}  // namespace tapegrad::data
