#pragma once

#include <tapegrad/tensor/create.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "text.hpp"

namespace tapegrad::data {

/// 1 or 0 for True or False, in any letter case.
inline std::optional<double> parse_truth(std::string_view cell) {
  const std::string word = lower_case(cell.substr(0, 6));
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

/// Whether a cell is a number with either decimal mark.
inline bool is_number(std::string cell) {
  if (cell.starts_with(',') || cell.ends_with(',')) return false;
  std::ranges::replace(cell, ',', '.');
  return parse_number(cell).has_value();
}

inline bool has_fraction(const std::string& cell) {
  return is_number(cell) && cell.find_first_of(".,") != std::string::npos;
}

/// Whether a cell can be an input.
inline bool is_value(const std::string& cell) { return is_number(cell) || parse_truth(cell); }

/// How R, pandas, databases, spreadsheets and the UCI sets write that there is no value.
inline bool marks_a_gap(std::string_view cell) {
  static constexpr std::array marks{"na",   "n/a",  "#n/a", "<na>", "nan", "inf", "-inf",
                                    "null", "none", "\\n",  "?",    "-",   "."};
  return std::ranges::count(marks, lower_case(cell)) != 0 ||
         (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')));
}

/// Reads a file's numbers, which must all use one decimal mark: otherwise 1.234 could be either a
/// fraction or over a thousand.
class NumberReader {
 public:
  explicit NumberReader(char separator)
      : mark_(separator == ',' ? '.' : unknown), usual_mark_(separator == ';' ? ',' : '.') {}

  std::optional<double> read(std::string_view cell) {
    if (const std::optional<int> whole = small_whole_number(cell)) return *whole;
    const size_t at = cell.find_first_of(".,");
    if (at == std::string_view::npos) return parse_number(cell);
    if (mark_ == unknown) mark_ = cell[at];
    if (cell[at] != mark_) return std::nullopt;
    if (cell.size() - at != 4 || at > 4 || cell[0] == '0') mark_is_certain_ = true;
    if (mark_ == '.') return parse_number(cell);
    std::string with_point(cell);
    with_point[at] = '.';
    return parse_number(with_point);
  }

  /// Whether the file's mark is an unusual one, and could everywhere be grouping thousands.
  bool is_ambiguous() const {
    return mark_ != unknown && mark_ != usual_mark_ && !mark_is_certain_;
  }

  static constexpr std::string_view ambiguity =
      "numbers such as 1.234 or 1,234 could be fractions or thousands here; save the file with "
      "commas between cells and no thousands separators";

  /// What to tell of a cell that `read` refused.
  std::string complaint(std::string_view cell) const {
    if (cell.empty()) return "the cell is empty";
    const bool has_other_mark = contains(cell, mark_ == '.' ? "," : ".") && mark_ != unknown;
    return fmt::format("\"{:.40}\" is not a number{}", cell,
                       has_other_mark ? fmt::format(" with the decimal mark \"{}\"", mark_) : "");
  }

 private:
  // Nearly every cell of a file of pixels.
  static std::optional<int> small_whole_number(std::string_view cell) {
    if (cell.empty() || cell.size() > 6) return std::nullopt;
    int number = 0;
    for (const char digit : cell) {
      if (digit < '0' || digit > '9') return std::nullopt;
      number = number * 10 + (digit - '0');
    }
    return number;
  }

  static constexpr char unknown = 0;
  char mark_, usual_mark_;
  bool mark_is_certain_ = false;
};

/// A growing list of numbers, held as bytes for as long as they all fit, and then as T.
template <class T>
class NumberList {
 public:
  void push_back(T number) {
    if (wide_.empty()) {
      if (const auto byte = convert<uint8_t>(number); byte == number) return bytes_.push_back(byte);
      wide_.assign(bytes_.begin(), bytes_.end());
      bytes_ = std::vector<uint8_t>();
    }
    wide_.push_back(number);
  }

  /// Valid until the list changes.
  Tensor borrow_as_table(int64_t columns) {
    if (wide_.empty()) return from_blob(bytes_.data(), {std::ssize(bytes_) / columns, columns});
    return from_blob(wide_.data(), {std::ssize(wide_) / columns, columns});
  }

 private:
  std::vector<uint8_t> bytes_;
  std::vector<T> wide_;
};

}  // namespace tapegrad::data
