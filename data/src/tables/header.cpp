#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "tables/layout.hpp"
#include "tables/numbers.hpp"

namespace tapegrad::data {
namespace {

using Row = std::vector<std::string>;

// The start and the step of three or more evenly rising numbers, such as 0, 1, 2 or 400, 410, 420.
// A label column may stand at either end of them.
std::optional<std::pair<double, double>> even_steps(const Row& cells) {
  for (const auto& [first, left_out] :
       {std::pair<size_t, size_t>{0, 0}, {0, 1}, {1, 1}, {2, 2}, {1, 2}}) {
    if (cells.size() < 3 + left_out || (left_out == 2 && cells.size() < 10)) break;
    const auto at = [&, from = first](size_t i) {
      return parse_number(cells[from + i]).value_or(NAN);
    };
    const double start = at(0), step = at(1) - start;
    bool even = step >= 1;
    for (size_t i = 2; even && i < cells.size() - left_out; ++i)
      even = at(i) == start + step * static_cast<double>(i);
    if (even) return std::pair(start, step);
  }
  return std::nullopt;
}

bool is_all_text(const Row& cells) {
  const int64_t gaps = std::ranges::count_if(cells, marks_a_gap);
  return std::ranges::none_of(cells, is_value) && (gaps == 0 || gaps + 1 < std::ssize(cells));
}

// Whether a row holds a heading that is expected, and that is not a label of the rows below.
bool has_known_heading(const std::deque<CsvRow>& rows, size_t place, const CsvOptions& options) {
  const Row& cells = rows[place].cells;
  const std::vector<std::string>& columns = options.like.columns;
  const std::set<std::string_view> present(cells.begin(), cells.end());
  if (!columns.empty() &&
      std::ranges::all_of(columns, [&](const auto& name) { return present.contains(name); })) {
    return true;
  }
  for (size_t column = 0; column < cells.size(); ++column) {
    const std::string name = lower_case(cells[column]);
    if (!options.label.empty() && name == lower_case(options.label)) return true;
    if (std::ranges::count(usual_label_headings, name) == 0) continue;
    // "y" is as often a label, beside "n".
    return std::all_of(rows.begin() + place + 1, rows.end(), [&](const CsvRow& row) {
      return column >= row.cells.size() ||
             (name == "y" ? is_number(row.cells[column]) : row.cells[column] != cells[column]);
    });
  }
  return false;
}

bool is_header(const std::deque<CsvRow>& rows, size_t place, const CsvOptions& options) {
  const Row& cells = rows[place].cells;
  if (is_all_text(cells) || has_known_heading(rows, place, options)) return true;
  // pandas heads unnamed columns 0, 1, 2, ..., after an empty cell for its row numbers.
  const auto steps = even_steps(cells);
  return steps && steps->first <= 3 && steps->second == 1 &&
         (cells.size() >= 10 || cells[0].empty());
}

// Numbered columns can be told from data only if the data goes on differently.
bool may_be_header(const CsvLayout& layout) {
  const std::deque<CsvRow>& rows = layout.first_rows;
  if (rows.size() < 2) return false;
  if (rows[0].cells == Row{"0", "1"})
    return !layout.all_cells(0, [](const std::string& cell) { return !has_fraction(cell); });
  return even_steps(rows[0].cells) && !even_steps(rows[1].cells);
}

// R writes no heading above its row names, so its header is one cell short.
bool starts_with_short_header(const CsvLayout& layout, const CsvOptions& options) {
  const std::deque<CsvRow>& rows = layout.first_rows;
  return rows.size() >= 2 && layout.width >= 3 && rows[0].full_width + 1 == layout.width &&
         rows[1].full_width >= layout.width && is_header(rows, 0, options) &&
         !is_header(rows, 1, options);
}

void require_row_names(const CsvLayout& layout) {
  std::set<std::string_view> names;
  for (const CsvRow& row : layout.first_rows) {
    const std::string& name = row.cells[0];
    if (names.insert(name).second &&
        (row.starts_quoted || !is_number(name) || name == std::to_string(names.size()))) {
      continue;
    }
    fail(csv_op, "its header has {} cells and its rows have {}; give every column a heading",
         layout.width - 1, layout.width);
  }
}

bool starts_with_title(const CsvLayout& layout, const CsvOptions& options) {
  const std::deque<CsvRow>& rows = layout.first_rows;
  if (rows.size() < 2 || rows[0].cells.size() >= layout.width || is_value(rows[0].cells[0]))
    return false;
  if (rows[0].cells.size() == 1) return true;
  if (starts_with_short_header(layout, options)) return false;
  // A short row with values is a damaged sample, unless the header is still to come.
  for (size_t place = 1; place < rows.size(); ++place) {
    if (rows[place].cells.size() + 1 < layout.width) continue;
    if (is_header(rows, place, options)) return true;
    if (rows[place].cells.size() >= layout.width) break;
  }
  return rows[0].full_width == 2 && is_all_text(rows[0].cells);
}

// NumPy's savetxt starts a header with "# ".
void drop_comment_mark(Row& headings, size_t width) {
  if (headings[0] == "#" && headings.size() > width) headings.erase(headings.begin());
  if (headings[0].starts_with("# ")) headings[0].erase(0, 2);
}

}  // namespace

void fail_as_possible_header(const CsvRow& row) {
  fail(csv_op, "row {} ({:.40}) could be a header or a sample; set `header` to say which",
       row.number, fmt::to_string(fmt::join(row.cells, ", ")));
}

CsvLayout read_header(CsvRows& rows, const CsvOptions& options) {
  CsvLayout layout;
  std::deque<CsvRow>& first = layout.first_rows;
  first = rows.take_sample();
  if (first.empty()) fail(csv_op, "it has no rows");
  layout.width = usual_width(first);
  while (starts_with_title(layout, options)) first.pop_front();

  if (options.header ? *options.header : is_header(first, 0, options)) {
    const bool is_short = starts_with_short_header(layout, options);
    const size_t full_width = first.front().full_width;
    layout.headings = std::move(first.front().cells);
    first.pop_front();
    if (!is_short) layout.width = usual_width(first);
    drop_comment_mark(layout.headings, layout.width);
    if (is_short) {
      require_row_names(layout);
      layout.headings.insert(layout.headings.begin(), "");
    }
    layout.width = std::max(layout.headings.size(), std::min(full_width, layout.width));
    layout.headings.resize(layout.width);
  } else if (!options.header && may_be_header(layout)) {
    fail_as_possible_header(first.front());
  }
  if (first.empty()) fail(csv_op, "it has no rows below its header");
  return layout;
}

}  // namespace tapegrad::data
