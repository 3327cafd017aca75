#pragma once

#include <tapegrad/tensor/reader.hpp>

#include <deque>
#include <string>

namespace tapegrad::data {

inline constexpr std::string_view csv_op = "load_csv";

using Cells = std::vector<std::string_view>;

/// A row that is kept while later ones are read.
struct CsvRow {
  int64_t number;
  std::vector<std::string> cells;
  size_t full_width;  ///< with the empty cells at its end
  bool starts_quoted;
};

/// Cuts CSV text into rows of cells, reading a piece at a time.
class CsvRows {
 public:
  CsvRows(io::Reader reader, std::optional<char> separator);

  /// The next row that is not empty, without quotes, blanks or empty cells at its end. It is valid
  /// until the next call, and empty at the end of the file.
  const Cells& next();
  /// The next few rows, enough to judge the file's layout by.
  std::deque<CsvRow> take_sample();
  /// The number that a spreadsheet shows beside the latest row.
  int64_t row_number() const { return row_number_; }
  /// The cells of the latest row, with the empty ones at its end.
  size_t full_width() const { return full_width_; }
  char separator() const { return separator_; }

 private:
  void read_more();
  /// False, with nothing consumed, if the row goes on beyond the text read so far.
  bool cut_row();

  io::Reader reader_;
  std::string text_;
  size_t start_ = 0;
  bool at_end_ = false;
  char separator_ = ',';
  int64_t row_number_ = 0;
  Cells cells_;
  size_t full_width_ = 0;
  bool starts_quoted_ = false;
};

/// How many cells most of the rows have; titles are shorter.
size_t usual_width(const std::deque<CsvRow>& rows);

/// The separator that makes the best table of the start of a file. Throws if two do equally well.
char find_separator(std::string_view text);

}  // namespace tapegrad::data
