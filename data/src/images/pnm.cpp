#include <charconv>

#include "images/raster.hpp"

namespace tapegrad::data {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view bytes) : rest_(bytes) {}

  int64_t byte() {
    if (rest_.empty()) fail(image_op, "it is cut short");
    const auto value = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return value;
  }

  /// A decimal number of at most `most_digits` digits, past any blanks and comments.
  int64_t number(size_t most_digits = std::string_view::npos) {
    skip_blanks();
    if (rest_.empty()) fail(image_op, "it is cut short");
    const std::string_view text = rest_.substr(0, most_digits);
    uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc()) fail(image_op, "it is damaged: a number is missing or too large");
    rest_.remove_prefix(end - text.data());
    return value;
  }

  /// One blank parts the header from binary samples, or two where a text editor wrote CRLF.
  /// Samples can look like a comment, so one after that blank counts only if the file's length
  /// shows it to be one.
  void end_header(size_t sample_bytes) {
    const std::string_view spare =
        rest_.substr(0, rest_.size() - std::min(sample_bytes, rest_.size()));
    if (is_comment(spare)) return skip_to(spare.size());
    if (rest_.starts_with('#')) skip_to(rest_.find_first_of("\r\n"));
    if (rest_.starts_with("\r\n") && rest_.size() >= sample_bytes + 2) byte();
    byte();
    if (rest_.size() < sample_bytes) fail(image_op, "it is cut short");
  }

 private:
  // Whether `text` is whole lines of comment, among blanks.
  static bool is_comment(std::string_view text) {
    const size_t last_comment = text.rfind('#');
    if (text.find_first_of("\r\n", last_comment) == std::string_view::npos) return false;
    Scanner scanner(text);
    scanner.skip_blanks();
    return scanner.rest_.empty();
  }
  void skip_blanks() {
    while (skip_to(rest_.find_first_not_of(" \t\r\n\v\f")), rest_.starts_with('#'))
      skip_to(rest_.find_first_of("\r\n"));
  }
  void skip_to(size_t place) { rest_.remove_prefix(std::min(place, rest_.size())); }

  std::string_view rest_;
};

// In a PBM, 1 is black.
void read_bits(Scanner& scanner, bool as_text, const Raster& raster) {
  if (!as_text) scanner.end_header(raster.height * ((raster.width + 7) / 8));
  uint8_t* out = raster.pixels.get();
  for (int64_t y = 0; y < raster.height; ++y) {
    int64_t packed = 0;
    for (int64_t x = 0; x < raster.width; ++x) {
      if (!as_text && x % 8 == 0) packed = scanner.byte();
      const int64_t bit = as_text ? scanner.number(1) : (packed >> (7 - x % 8)) & 1;
      *out++ = bit == 0 ? 255 : 0;
    }
  }
}

void read_samples(Scanner& scanner, bool as_text, const Raster& raster) {
  const int64_t maximum = scanner.number();
  if (maximum < 1 || maximum > 65535)
    fail(image_op, "its maximum is {}, but must be from 1 to 65535", maximum);
  std::vector<uint8_t> scaled;
  for (int64_t value = 0; value <= maximum; ++value)
    scaled.push_back(static_cast<uint8_t>((value * 255 + maximum / 2) / maximum));

  const int64_t count = raster.height * raster.width * raster.channels;
  const bool two_bytes = !as_text && maximum > 255;
  if (!as_text) scanner.end_header(two_bytes ? 2 * count : count);
  for (uint8_t& sample : std::span(raster.pixels.get(), count)) {
    int64_t value = as_text ? scanner.number() : scanner.byte();
    if (two_bytes) value = value * 256 + scanner.byte();
    if (value > maximum) fail(image_op, "a sample is {}, above its maximum of {}", value, maximum);
    sample = scaled[value];
  }
}

}  // namespace

Raster decode_pnm(std::string_view bytes) {
  const int kind = bytes[1] - '0';
  const bool as_text = kind <= 3, is_bitmap = kind % 3 == 1;
  Scanner scanner(bytes.substr(2));
  Raster raster{.channels = kind % 3 == 0 ? 3 : 1};
  raster.width = scanner.number();
  raster.height = scanner.number();
  check_claimed_size(raster.height, raster.width, bytes.size(), is_bitmap ? 8 : 1);
  raster.pixels.reset(
      static_cast<uint8_t*>(std::malloc(raster.height * raster.width * raster.channels)));
  if (!raster.pixels) throw std::bad_alloc();
  (is_bitmap ? read_bits : read_samples)(scanner, as_text, raster);
  return raster;
}

}  // namespace tapegrad::data
