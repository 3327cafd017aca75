#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::data {

std::string lower_case(std::string_view text);
/// The finite number that is all of `text`, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// Without blanks at either end.
inline std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether a word of the lower-case `name` starts with `word`: "test" is not in "latest".
inline bool has_word(std::string_view name, std::string_view word) {
  for (size_t at = name.find(word); at != std::string_view::npos; at = name.find(word, at + 1)) {
    if (at == 0 || name[at - 1] < 'a' || name[at - 1] > 'z') return true;
  }
  return false;
}

}  // namespace tapegrad::data
