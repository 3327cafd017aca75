#include "text.hpp"

#include <fmt/format.h>
#include <tapegrad/plot/charts.hpp>

#include <bit>
#include <cmath>

namespace tapegrad::plot {
namespace {

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

/// The bytes in the first character of `text`, or 0 unless it is UTF-8 that XML allows.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return lead >= ' ' || lead == '\t' || lead == '\n' || lead == '\r' ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!continues_character(byte)) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<uint32_t, 5> least_code{0, 0, 0x80, 0x800, 0x10000};
  const bool reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
  return code >= least_code[length] && code <= 0x10ffff && !reserved ? length : 0;
}

/// In units of the font size, charged to a character's first byte.
double advance(char byte) {
  if (continues_character(byte)) return 0;
  if (static_cast<unsigned char>(byte) >= 0xe3) return 1;  // East Asian scripts and emoji
  if (std::string_view(" .,:;'!()-fijlrtI").find(byte) != std::string_view::npos) return 0.37;
  if (std::string_view("mwMW%").find(byte) != std::string_view::npos) return 0.95;
  return byte >= 'A' && byte <= 'Z' ? 0.7 : 0.63;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = character_length(text);
    switch (text[0]) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += length == 0 ? "\ufffd" : text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

double text_width(std::string_view text, double font_size) {
  double width = 0;
  for (const char byte : text) width += advance(byte);
  return width * font_size;
}

std::string fitted(std::string_view text, double font_size, double width) {
  if (text_width(text, font_size) <= width) return std::string(text);
  double room = width / font_size - 1;
  size_t kept = 0;
  while (kept < text.size() && (room -= advance(text[kept])) >= 0) ++kept;
  return fmt::format("{}…", text.substr(0, kept));
}

std::vector<std::string> wrapped(std::string_view text, double font_size, double width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    std::string longer = lines.empty() ? "" : fmt::format("{} {}", lines.back(), word);
    if (!lines.empty() && text_width(longer, font_size) <= width) {
      lines.back() = std::move(longer);
    } else {
      lines.push_back(fitted(word, font_size, width));
    }
  }
  return lines;
}

std::string significant(double value, int digits) {
  std::string text = fmt::format("{:.{}g}", value + 0.0, digits);  // adding 0 turns -0 into 0
  const size_t exponent = text.find('e');
  if (exponent == std::string::npos) return text;
  return fmt::format("{}e{}", text.substr(0, exponent), std::stoi(text.substr(exponent + 1)));
}

std::string format_number(double value) {
  if (std::isnan(value)) return "n/a";
  if (std::abs(value) < 999.5 || std::abs(value) >= 1e12) return significant(value, 3);
  return fmt::format("{}{}", value < 0 ? "-" : "",
                     fmt::group_digits(std::llround(std::abs(value))));
}

}  // namespace tapegrad::plot
