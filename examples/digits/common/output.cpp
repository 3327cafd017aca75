#include "common/output.hpp"

#include <tapegrad/tensor/error.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace digits {

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string as_utf8(const std::string& text) {
  if (Json::parse(to_text(text)) == text) return text;
  std::string spelt;
  for (const unsigned char byte : text) {
    spelt += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return spelt;
}

void print_line(std::string_view line) {
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
  if (std::fflush(stdout) != 0) tapegrad::fail("stdout", "{}", std::strerror(errno));
}

void print_json(const Json& object) { print_line(to_text(object)); }

std::string printable(std::string_view text) {
  std::string safe(text);
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  std::ranges::replace_if(safe, is_control, '?');
  return safe;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : printable(text)) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

void print_error(std::string_view message) {
  std::string line(message);
  std::ranges::replace(line, '\n', ' ');
  std::fprintf(stderr, "error: %s\n", printable(line).c_str());
}

}  // namespace digits
