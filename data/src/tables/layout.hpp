#pragma once

#include <tapegrad/data/csv.hpp>

#include <deque>
#include <optional>

#include "tables/rows.hpp"

namespace tapegrad::data {

struct CsvRow {
  int64_t number;
  std::vector<std::string> cells;
};

/// What the first rows of a file say about the rest.
struct CsvLayout {
  size_t width = 0;
  std::vector<std::string> headings;  ///< none if the file has no header
  std::optional<size_t> label;        ///< if unknown, it is the first or the last of `numbers`
  std::vector<size_t> numbers;        ///< the columns to read as numbers
  std::deque<CsvRow> first_rows;      ///< the data among the rows that were looked at
};

/// Reads past any title and the header.
CsvLayout read_layout(CsvRows& rows, const CsvOptions& options);

/// Thrown for a file of pixels alone, such as Kaggle's test.csv.
struct NoLabelsError : Error {
  using Error::Error;
};

}  // namespace tapegrad::data
