#include "common/flag_values.hpp"

#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>

#include "common/recipe.hpp"

namespace digits {
namespace {

[[noreturn]] void refuse(const std::string& flag, std::string_view text, std::string_view wanted) {
  throw BadValue(flag, fmt::format("\"{}\" is not {}", text, wanted));
}

// CLI11 would read 010 as octal, and an empty word as 0.
template <class T>
std::optional<T> as_decimal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

int64_t parse_count(const std::string& flag, std::string_view text, const char* other_word) {
  if (const int64_t count = as_decimal<int64_t>(text).value_or(0); count > 0) return count;
  refuse(flag, text, fmt::format("a positive whole number or \"{}\"", other_word));
}

}  // namespace

template <class T>
T parse_number(const std::string& flag, const std::string& text) {
  if (const std::optional<T> number = as_decimal<T>(text)) return *number;
  refuse(flag, text,
         std::is_integral_v<T> ? "a whole number of up to 18 digits, such as 10"
                               : "a number, such as 0.5 or 1e-3");
}
template int64_t parse_number(const std::string&, const std::string&);
template double parse_number(const std::string&, const std::string&);

Json parse_widths(const std::string& flag, const std::string& text) {
  Json widths = Json::array();
  if (text == "none") return widths;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    widths.push_back(parse_count(flag, text.substr(start, end - start), "none"));
  }
  return widths;
}

Json parse_batch_size(const std::string& flag, const std::string& text) {
  return text == "full" ? full_batch : parse_count(flag, text, "full");
}

Json parse_source(const std::string& /*flag*/, const std::string& text) {
  return absolute_source(text);
}

Json parse_heading(const std::string& flag, const std::string& text) {
  if (!text.empty() && as_utf8(text) == text) return text;
  refuse(flag, as_utf8(text), "a heading in UTF-8; give --label-column instead");
}

Json parse_column(const std::string& flag, const std::string& text) {
  if (const std::optional<int> column = as_decimal<int>(text)) return *column;
  refuse(flag, text, "the place of a column, such as 0 for the first or -1 for the last");
}

Json parse_separator(const std::string& flag, const std::string& text) {
  if (text == "tab" || text == "\\t") return "\t";
  if (text == "space") return " ";
  if (text.size() == 1 && as_utf8(text) == text) return text;
  refuse(flag, text, R"(one ASCII character, "tab" or "space")");
}

Json parse_yes_or_no(const std::string& flag, const std::string& text) {
  if (text == "yes" || text == "no") return text == "yes";
  refuse(flag, text, R"("yes" or "no")");
}

Json parse_range(const std::string& flag, const std::string& text) {
  // "0..16" is how a range is printed.
  const std::string mark = text.find(',') != std::string::npos ? "," : "..";
  if (const size_t at = text.find(mark); at != std::string::npos) {
    const double low = as_decimal<double>(text.substr(0, at)).value_or(NAN);
    const double high = as_decimal<double>(text.substr(at + mark.size())).value_or(NAN);
    if (low < high && std::isfinite(high - low)) return {low, high};
  }
  refuse(flag, text, "a low and a high number, such as 0,16");
}

}  // namespace digits
