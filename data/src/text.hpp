#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::data {

std::string lower_case(std::string_view text);
/// Without blanks at either end.
std::string_view trimmed(std::string_view text);
/// The finite number that is all of `text`, whatever the locale.
std::optional<double> parse_number(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace tapegrad::data
