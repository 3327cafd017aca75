#include "tables/layout.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr size_t rows_to_look_at = 32;
constexpr std::array usual_label_headings{"label", "labels", "class", "target", "digit", "y"};

bool is_number(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return parse_number(cell).has_value();
}

std::optional<size_t> find_heading(const std::vector<std::string>& cells, std::string_view name) {
  auto found = std::ranges::find(cells, name);
  if (found == cells.end()) found = std::ranges::find(cells, lower_case(name), lower_case);
  return found == cells.end() ? std::nullopt : std::optional<size_t>(found - cells.begin());
}

size_t require_heading(const CsvLayout& layout, std::string_view name) {
  if (const std::optional<size_t> column = find_heading(layout.headings, name)) return *column;
  if (layout.headings.empty()) fail(csv_op, "it has no header to find the column \"{}\" in", name);
  const auto shown = std::span(layout.headings).first(std::min<size_t>(layout.headings.size(), 12));
  fail(csv_op, "no column is headed \"{}\"; the header starts {}", name,
       fmt::format("{:.30}", fmt::join(shown, ", ")));
}

// pandas heads unnamed columns 0, 1, 2, ..., and a label column may stand at either end of those.
bool counts_columns(const std::vector<std::string>& cells) {
  if (cells.size() < 10) return false;
  const int64_t first = convert<int64_t>(parse_number(cells[2]).value_or(-1));
  if (first < 0 || first > 3) return false;
  for (size_t i = 2; i + 1 < cells.size(); ++i) {
    if (cells[i] != std::to_string(first + i - 2)) return false;
  }
  return true;
}

bool is_header(const CsvRow& row, const CsvOptions& options) {
  return std::ranges::none_of(row.cells, is_number) || counts_columns(row.cells) ||
         (!options.label.empty() && find_heading(row.cells, options.label));
}

bool starts_with_title(const CsvLayout& layout, const CsvOptions& options) {
  if (layout.first_rows.size() < 2) return false;
  const std::vector<std::string>& cells = layout.first_rows[0].cells;
  if (cells.size() >= layout.width || is_number(cells[0])) return false;
  return cells.size() <= 2 || is_header(layout.first_rows[1], options);
}

size_t usual_width(const std::deque<CsvRow>& rows) {
  std::vector<size_t> widths;
  for (const CsvRow& row : rows) widths.push_back(row.cells.size());
  std::ranges::sort(widths);
  return widths[widths.size() * 2 / 3];
}

template <class Test>
bool all_cells(const CsvLayout& layout, size_t column, const Test& test) {
  return std::ranges::all_of(layout.first_rows, [&](const CsvRow& row) {
    return column >= row.cells.size() || test(row.cells[column]);
  });
}

// An empty column, or the row numbers that pandas and R write first, under no heading.
bool is_spare(const CsvLayout& layout, size_t column) {
  if (column < layout.headings.size() && !layout.headings[column].empty()) return false;
  return (column == 0 && !layout.headings.empty()) ||
         all_cells(layout, column, [](const std::string& cell) { return cell.empty(); });
}

std::optional<size_t> find_label(const CsvLayout& layout, const CsvOptions& options) {
  if (!options.label.empty()) return require_heading(layout, options.label);
  for (const char* name : usual_label_headings) {
    if (const std::optional<size_t> column = find_heading(layout.headings, name)) return column;
  }
  for (const size_t end : {layout.numbers.back(), layout.numbers.front()}) {
    if (all_cells(layout, end, std::not_fn(is_number))) return end;
  }
  if (options.regression || (!options.pixels && !layout.headings.empty()))
    fail(csv_op, "no column is headed \"label\"; head one so, or name one in the option `label`");
  return std::nullopt;
}

void choose_columns(CsvLayout& layout, const CsvOptions& options) {
  for (size_t column = 0; column < layout.width; ++column) {
    if (!is_spare(layout, column)) layout.numbers.push_back(column);
  }
  for (const std::string& name : options.ignore)
    std::erase(layout.numbers, require_heading(layout, name));
  const int64_t columns = std::ssize(layout.numbers), side = std::llround(std::sqrt(columns));
  if (columns < 2) fail(csv_op, "it needs a column of labels and at least one of numbers");

  layout.label = find_label(layout, options);
  if (layout.label) {
    std::erase(layout.numbers, *layout.label);
  } else if (options.pixels && side * side == columns) {
    throw NoLabelsError(csv_op, fmt::format("it has {} pixels a row, but no labels", columns));
  }
}

}  // namespace

CsvLayout read_layout(CsvRows& rows, const CsvOptions& options) {
  CsvLayout layout;
  std::deque<CsvRow>& first = layout.first_rows;
  constexpr size_t most_cells = 1 << 22;
  for (size_t held = 0; first.size() < rows_to_look_at && held < most_cells;) {
    const Cells& cells = rows.next();
    if (cells.empty()) break;
    first.push_back({rows.row_number(), {cells.begin(), cells.end()}});
    held += cells.size();
  }
  if (first.empty()) fail(csv_op, "it has no rows");
  layout.width = usual_width(first);
  while (starts_with_title(layout, options)) first.pop_front();
  if (is_header(first.front(), options)) {
    layout.headings = std::move(first.front().cells);
    layout.width = layout.headings.size();
    first.pop_front();
  }
  if (first.empty()) fail(csv_op, "it has no rows of numbers");
  choose_columns(layout, options);
  return layout;
}

}  // namespace tapegrad::data
