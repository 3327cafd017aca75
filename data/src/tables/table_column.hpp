#pragma once

#include <tapegrad/data/table.hpp>

#include "tables/numbers.hpp"

namespace tapegrad::data {

struct Table::Contents {
  std::string source{};  ///< the file's name, if any
  char separator = ',';
  std::vector<std::string> headings{};
  std::vector<std::vector<std::string>> columns{};
  std::vector<int64_t> row_numbers{};  ///< as a spreadsheet shows them
};

/// One column of a table, read as text, numbers or categories. The table must outlive it.
class TableColumn {
 public:
  /// Throws if the table has no such column.
  TableColumn(const Table& table, std::string_view heading);

  int64_t size() const { return table_.size(); }
  const std::string& heading() const { return table_.headings()[index_]; }
  const std::string& operator[](int64_t row) const {
    return table_.contents_->columns[index_][table_.rows_[row]];
  }

  /// Whether most of its cells that are not missing are meant as numbers.
  bool looks_numeric() const;
  /// NaN where a cell is missing. Throws, with `advice`, at any other cell that is no number.
  std::vector<double> numbers(std::string_view advice = "") const;
  /// A cell as a category or a class, with one spelling for a whole number. Empty if it is missing.
  std::string name_in(int64_t row) const;

  [[noreturn]] void fail_at(int64_t row, std::string_view cause) const;

 private:
  const Table& table_;
  size_t index_;
};

}  // namespace tapegrad::data
