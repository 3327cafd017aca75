#pragma once

#include <string>

#include "byte_stream.hpp"

namespace tapegrad::data {

inline constexpr std::string_view csv_op = "load_csv";

using Cells = std::vector<std::string_view>;

/// Cuts CSV text into rows of cells, reading a piece at a time.
class CsvRows {
 public:
  explicit CsvRows(ByteStream stream);

  /// The next row that is not empty, without quotes, blanks or empty cells at its end. It is valid
  /// until the next call, and empty at the end of the file.
  const Cells& next();
  /// The number that a spreadsheet shows beside that row.
  int64_t row_number() const { return row_number_; }
  char delimiter() const { return delimiter_; }

 private:
  void read_more();
  /// False, with nothing consumed, if the row goes on beyond the text read so far.
  bool cut_row();

  ByteStream stream_;
  std::string text_;
  size_t start_ = 0;
  bool at_end_ = false;
  char delimiter_ = ',';
  int64_t row_number_ = 0;
  Cells cells_;
};

}  // namespace tapegrad::data
