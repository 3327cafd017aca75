#include "tables/table_column.hpp"

#include <cmath>

#include "classes.hpp"
#include "tables/layout.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "Table";

bool lacks_number(const std::string& cell) { return cell.empty() || marks_a_gap(cell); }

// Also true of "$1,200", "39 mm" and dates, which would make poor categories.
bool starts_like_number(const std::string& cell) {
  const std::string text = lower_case(cell);
  const size_t digit = text.find_first_of("0123456789");
  return digit < text.find_first_of("abcdefghijklmnopqrstuvwxyz") || parse_truth(cell);
}

}  // namespace

TableColumn::TableColumn(const Table& table, std::string_view heading)
    : table_(table), index_(require_heading(op, table.headings(), heading)) {}

bool TableColumn::looks_numeric() const {
  int64_t lead = 0;
  for (int64_t row = 0; row < size(); ++row) {
    if (!lacks_number((*this)[row])) lead += starts_like_number((*this)[row]) ? 1 : -1;
  }
  return lead >= 0;
}

std::vector<double> TableColumn::numbers(std::string_view advice) const {
  NumberReader reader(table_.contents_->separator);
  // The whole file decides the decimal mark, whichever of its rows these are.
  if (table_.contents_->separator != ',') {
    for (const std::string& cell : table_.contents_->columns[index_]) {
      if (has_fraction(cell)) reader.read(cell);
    }
  }
  if (reader.is_ambiguous()) fail(op, "column {:?}: {}", heading(), NumberReader::ambiguity);
  std::vector<double> values(size(), NAN);
  for (int64_t row = 0; row < size(); ++row) {
    const std::string& cell = (*this)[row];
    if (lacks_number(cell)) continue;
    std::optional<double> number = reader.read(cell);
    if (!number) number = parse_truth(cell);
    if (!number) fail_at(row, reader.complaint(cell).append(advice));
    values[row] = *number;
  }
  return values;
}

std::string TableColumn::name_in(int64_t row) const {
  const std::string& cell = (*this)[row];
  // These two mark a missing number, but are common names of categories.
  if (marks_a_gap(cell) && cell != "-" && lower_case(cell) != "none") return {};
  const std::optional<double> number = parse_number(cell);
  if (!number || !is_whole(*number) || std::abs(*number) >= 0x1p53) return cell;
  return std::to_string(convert<int64_t>(*number));
}

void TableColumn::fail_at(int64_t row, std::string_view cause) const {
  const Table::Contents& contents = *table_.contents_;
  fail(op, "{}row {}, column {:?}: {}", contents.source.empty() ? "" : contents.source + ", ",
       contents.row_numbers[table_.rows_[row]], heading(), cause);
}

}  // namespace tapegrad::data
