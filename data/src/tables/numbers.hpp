#pragma once

#include <tapegrad/tensor/create.hpp>

#include <algorithm>
#include <optional>
#include <string>

#include "text.hpp"

namespace tapegrad::data {

/// Reads a file's numbers, which must all use one decimal mark: otherwise 1.234 could be either a
/// fraction or over a thousand.
class NumberReader {
 public:
  explicit NumberReader(char delimiter)
      : mark_(delimiter == ',' ? '.' : unknown), usual_mark_(delimiter == ';' ? ',' : '.') {}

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

/// A growing list of numbers, held as bytes for as long as they all fit.
class NumberList {
 public:
  void push_back(float number) {
    if (floats_.empty()) {
      if (const auto byte = convert<uint8_t>(number); byte == number) return bytes_.push_back(byte);
      floats_.assign(bytes_.begin(), bytes_.end());
      bytes_ = std::vector<uint8_t>();
    }
    floats_.push_back(number);
  }

  /// Valid until the list changes.
  Tensor borrow_as_table(int64_t columns) {
    if (floats_.empty()) return from_blob(bytes_.data(), {std::ssize(bytes_) / columns, columns});
    return from_blob(floats_.data(), {std::ssize(floats_) / columns, columns});
  }

 private:
  std::vector<uint8_t> bytes_;
  std::vector<float> floats_;
};

}  // namespace tapegrad::data
