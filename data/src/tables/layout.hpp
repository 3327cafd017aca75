#pragma once

#include <tapegrad/data/csv.hpp>

#include <algorithm>
#include <array>
#include <optional>

#include "tables/rows.hpp"

namespace tapegrad::data {

/// What the first rows of a file say about the rest.
struct CsvLayout {
  size_t width = 0;
  std::vector<std::string> headings;  ///< none if the file has no header
  std::optional<size_t> label;        ///< if unknown, it is the first or the last of `numbers`
  bool label_is_guessed = false;      ///< from its cells, as no option or heading names it
  std::vector<size_t> numbers;        ///< the columns to read as numbers, in the inputs' order
  std::deque<CsvRow> first_rows;      ///< the data among the rows that were looked at

  /// Whether `test` holds for the column in each of the first rows that reaches it.
  template <class Test>
  bool all_cells(size_t column, const Test& test) const {
    return std::ranges::all_of(first_rows, [&](const CsvRow& row) {
      return column >= row.cells.size() || test(row.cells[column]);
    });
  }
};

inline constexpr std::array usual_label_headings{"label",  "labels", "class",
                                                 "target", "digit",  "y"};

/// Where `name` is among `headings`, exactly or else in another letter case. Throws if twice.
std::optional<size_t> find_heading(const std::vector<std::string>& headings, std::string_view name);
/// The same, but throws from `op` if it is not there.
size_t require_heading(std::string_view op, const std::vector<std::string>& headings,
                       std::string_view name);

/// Reads past any title and the header, and fills in the width, the headings and the first rows.
CsvLayout read_header(CsvRows& rows, const CsvOptions& options);
/// Fills in the rest.
void choose_columns(CsvLayout& layout, const CsvOptions& options);

[[noreturn]] void fail_as_possible_header(const CsvRow& row);

/// Thrown for a file of inputs alone, such as Kaggle's test.csv.
struct NoLabelsError : Error {
  using Error::Error;
};

/// `train`, and a test table that is read like it.
Splits with_test_table(const Dataset& train, const std::filesystem::path& test, CsvOptions options);

}  // namespace tapegrad::data
