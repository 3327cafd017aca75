#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "tables/layout.hpp"
#include "tables/numbers.hpp"

namespace tapegrad::data {
namespace {

// An empty column, or the row names that pandas and R write first, under no heading.
bool is_spare(const CsvLayout& layout, size_t column) {
  if (column < layout.headings.size() && !layout.headings[column].empty()) return false;
  return (column == 0 && !layout.headings.empty() &&
          layout.all_cells(0, std::not_fn(has_fraction))) ||
         layout.all_cells(column, [](const std::string& cell) { return cell.empty(); });
}

std::optional<size_t> given_label(const CsvLayout& layout, const CsvOptions& options) {
  if (!options.label.empty()) {
    if (options.label_column) fail(csv_op, "give either `label` or `label_column`, not both");
    return require_heading(csv_op, layout.headings, options.label);
  }
  if (!options.label_column) return std::nullopt;
  const auto width = static_cast<int64_t>(layout.width);
  const int64_t column = *options.label_column;
  if (column < -width || column >= width) {
    fail(csv_op, "label_column is {}, but the columns are 0 to {}, or -{} to -1 from the end",
         column, width - 1, width);
  }
  return column < 0 ? column + width : column;
}

// Among `columns`. "y" counts only on its own, since it may be a coordinate.
std::optional<size_t> usually_headed(const CsvLayout& layout, const std::vector<size_t>& columns) {
  std::optional<size_t> found;
  for (const std::string_view name : usual_label_headings) {
    const std::optional<size_t> column = find_heading(layout.headings, name);
    if (!column || std::ranges::count(columns, *column) == 0 || (found && name == "y")) continue;
    if (found) {
      fail(csv_op, "either \"{}\" or \"{}\" could hold the labels; name one in the option `label`",
           layout.headings[*found], layout.headings[*column]);
    }
    found = column;
  }
  return found;
}

// An end column of words, or else one of True and False.
std::optional<size_t> text_at_an_end(const CsvLayout& layout, const std::vector<size_t>& columns) {
  for (const size_t end : {columns.back(), columns.front()}) {
    if (layout.all_cells(end, std::not_fn(is_value))) return end;
  }
  for (const size_t end : {columns.back(), columns.front()}) {
    if (layout.all_cells(end, std::not_fn(is_number))) return end;
  }
  return std::nullopt;
}

struct Matches {
  std::vector<size_t> columns;
  const std::string* first_missing = nullptr;
};

// Headings are compared by `key`. Columns that share one keep their order.
template <class Key>
Matches find_columns(const CsvLayout& layout, const std::vector<std::string>& names,
                     const Key& key) {
  std::multimap<std::string, size_t> columns;
  for (const size_t column : layout.numbers) columns.emplace(key(layout.headings[column]), column);
  Matches matches;
  for (const std::string& name : names) {
    const auto found = columns.lower_bound(key(name));
    if (found != columns.end() && found->first == key(name)) {
      matches.columns.push_back(columns.extract(found).mapped());
    } else if (!matches.first_missing) {
      matches.first_missing = &name;
    }
  }
  return matches;
}

// The columns of this file that have the training set's headings, in its order. Nothing if they
// are to be taken as they come.
std::optional<std::vector<size_t>> match_columns(const CsvLayout& layout,
                                                 const CsvOptions& options) {
  const std::vector<std::string>& wanted = options.like.columns;
  if (wanted.empty() || layout.headings.empty()) return std::nullopt;
  Matches matches = find_columns(layout, wanted, std::identity());
  if (matches.first_missing) matches = find_columns(layout, wanted, lower_case);
  if (!matches.first_missing) return matches.columns;
  // Pixels are numbered in many ways: from 0, from 1, or by row and column.
  if (options.pixels && std::ranges::is_sorted(matches.columns)) return std::nullopt;
  fail(csv_op, "no column is headed {:?}, which the training data has", *matches.first_missing);
}

// The labels among the `others` of a file that has the training set's inputs.
size_t matching_label(const CsvLayout& layout, const std::vector<size_t>& others,
                      const std::string& heading) {
  std::optional<size_t> label =
      heading.empty() ? std::nullopt : find_heading(layout.headings, heading);
  if (!label) label = usually_headed(layout, others);
  if (label) return *label;
  const auto is_id = [&](size_t column) {
    return lower_case(layout.headings[column]).ends_with("id");
  };
  if (std::ranges::all_of(others, is_id))
    throw NoLabelsError(csv_op, "it has the training data's inputs, but no labels");
  if (heading.empty() && others.size() == 1) return others[0];
  fail(csv_op, "no column is headed {:?}; name the one that holds the labels in the option `label`",
       heading.empty() ? "label" : heading);
}

}  // namespace

std::optional<size_t> find_heading(const std::vector<std::string>& headings,
                                   std::string_view name) {
  auto found = std::ranges::find(headings, name);
  if (found == headings.end()) found = std::ranges::find(headings, lower_case(name), lower_case);
  if (found == headings.end()) return std::nullopt;
  if (std::ranges::count(headings, *found) > 1)
    fail(csv_op, "several columns are headed {:?}; rename all but one", *found);
  return found - headings.begin();
}

size_t require_heading(std::string_view op, const std::vector<std::string>& headings,
                       std::string_view name) {
  if (const std::optional<size_t> column = find_heading(headings, name)) return *column;
  if (headings.empty()) fail(op, "it has no header to find the column \"{}\" in", name);
  const auto shown = std::span(headings).first(std::min<size_t>(headings.size(), 12));
  fail(op, "no column is headed \"{}\"; the header starts {}", name,
       fmt::format("{:.30}", fmt::join(shown, ", ")));
}

void choose_columns(CsvLayout& layout, const CsvOptions& options) {
  layout.label = given_label(layout, options);
  for (size_t column = 0; column < layout.width; ++column) {
    if (column != layout.label && !is_spare(layout, column)) layout.numbers.push_back(column);
  }
  for (const std::string& name : options.ignore)
    std::erase(layout.numbers, require_heading(csv_op, layout.headings, name));
  const int64_t columns = std::ssize(layout.numbers), side = std::llround(std::sqrt(columns));
  if (columns < (layout.label ? 1 : 2)) {
    fail(csv_op,
         "it needs a column of labels and at least one of numbers; if it has them, give "
         "the `separator`");
  }

  std::vector<size_t> candidates = layout.numbers;
  const std::optional<std::vector<size_t>> matched = match_columns(layout, options);
  if (matched) {
    layout.numbers = *matched;
    std::vector<bool> is_input(layout.width);
    for (const size_t column : *matched) is_input[column] = true;
    std::erase_if(candidates, [&](size_t column) { return is_input[column]; });
    if (!layout.label) layout.label = matching_label(layout, candidates, options.like.label);
  }
  if (!layout.label) layout.label = usually_headed(layout, candidates);

  if (!layout.label) {
    layout.label_is_guessed = true;
    layout.label = text_at_an_end(layout, candidates);
  }
  if (layout.label) {
    std::erase(layout.numbers, *layout.label);
  } else if (options.pixels && side * side == columns) {
    throw NoLabelsError(csv_op, fmt::format("it has {} pixels a row, but no labels", columns));
  } else if (!layout.headings.empty() && (!options.pixels || options.regression)) {
    fail(csv_op, "no column is headed \"label\"; head one so, or name one in the option `label`");
  } else if (options.regression) {
    fail(csv_op, "it has no header; give the targets' `label_column`, such as -1 for the last");
  }
}

}  // namespace tapegrad::data
