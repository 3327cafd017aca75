#include <tapegrad/data/table.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/log.hpp>

#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "classes.hpp"
#include "tables/layout.hpp"
#include "tables/table_column.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "TableEncoding";

std::string category_in(const TableColumn& cells, int64_t row) {
  return lower_case(cells.name_in(row));
}

template <class Column>
void fit_categories(Column& column, const TableColumn& cells, bool was_asked_for) {
  std::map<std::string, int64_t> counts;
  for (int64_t row = 0; row < cells.size(); ++row) ++counts[category_in(cells, row)];
  column.has_missing_flag = counts.erase("") != 0;
  constexpr int64_t always_allowed = 20, most_allowed = 1000;
  if (!was_asked_for &&
      std::ssize(counts) > std::clamp(cells.size() / 2, always_allowed, most_allowed)) {
    fail(op,
         "column {:?} has {} different values in {} rows, as names or ids do; list it in `ignore`, "
         "or in `categorical`",
         column.heading, counts.size(), cells.size());
  }
  for (const auto& [name, count] : counts) column.categories.push_back(name);

  // Among categories that are large as a rule, one of a single row is likely a slip of the hand.
  constexpr int64_t large = 20;
  const auto lone = std::ranges::find(counts, 1, [](const auto& entry) { return entry.second; });
  if (lone == counts.end() || cells.size() < large * std::ssize(counts)) return;
  log_warning(
      fmt::format("only one row has {:?} in column {:?}, which counts as a category of its own",
                  lone->first, column.heading));
}

template <class Column>
void fit_numbers(Column& column, const TableColumn& cells) {
  std::vector<double> values =
      cells.numbers("; correct it, or list the column in `categorical` or `ignore`");
  column.has_missing_flag = std::erase_if(values, [](double x) { return std::isnan(x); }) != 0;
  // Welford's method, which gives a constant column no variance at all.
  double count = 0, squares = 0;
  for (const double x : values) {
    const double from_mean = x - column.mean;
    column.mean += from_mean / ++count;
    squares += from_mean * (x - column.mean);
  }
  if (!std::isfinite(squares)) fail(op, "the numbers of column {:?} are too large", column.heading);
  if (squares > 0) column.stddev = std::sqrt(squares / count);
}

float checked_f32(double value, const TableColumn& cells, int64_t row) {
  if (std::abs(value) > std::numeric_limits<float>::max())
    cells.fail_at(row, fmt::format("{:.40} is too large for f32", cells[row]));
  return static_cast<float>(value);
}

// Both fill the column's inputs, which start at `out` in the first row and are zero so far.

template <class Column>
void encode_numbers(const Column& column, const TableColumn& cells, float* out, int64_t stride) {
  const std::vector<double> values = cells.numbers();
  for (int64_t row = 0; row < cells.size(); ++row) {
    if (!std::isnan(values[row])) {
      out[row * stride] = checked_f32((values[row] - column.mean) / column.stddev, cells, row);
    } else if (column.has_missing_flag) {
      out[row * stride + 1] = 1;
    }
  }
}

template <class Column>
void encode_categories(const Column& column, const TableColumn& cells, float* out, int64_t stride) {
  const std::vector<std::string>& known = column.categories;
  std::vector<int64_t> unknown_rows;
  for (int64_t row = 0; row < cells.size(); ++row) {
    const std::string name = category_in(cells, row);
    const auto found = std::ranges::lower_bound(known, name);
    if (name.empty()) {
      if (column.has_missing_flag) out[row * stride + std::ssize(known)] = 1;
    } else if (found != known.end() && *found == name) {
      out[row * stride + (found - known.begin())] = 1;
    } else {
      unknown_rows.push_back(row);
    }
  }
  if (unknown_rows.empty()) return;
  log_warning(
      fmt::format("column {:?} has categories that the training rows lacked, such as {:?}; they "
                  "are encoded as zeros, in {} of {} rows",
                  column.heading, cells[unknown_rows[0]], unknown_rows.size(), cells.size()));
}

[[noreturn]] void fail_as_unlabelled(const TableColumn& cells, int64_t row) {
  cells.fail_at(row, "the label is missing; `drop_missing` leaves out such rows");
}

Tensor regression_targets(const TableColumn& cells) {
  std::vector<float> targets;
  for (const double value : cells.numbers()) {
    if (std::isnan(value)) fail_as_unlabelled(cells, std::ssize(targets));
    targets.push_back(checked_f32(value, cells, std::ssize(targets)));
  }
  return kernels::unsqueeze(tensor(targets), 1);
}

ClassLabels class_labels(const TableColumn& cells) {
  const bool is_numeric = cells.looks_numeric();
  ClassLabels labels;
  for (int64_t row = 0; row < cells.size(); ++row) {
    const std::string name = cells.name_in(row);
    if (name.empty() || (is_numeric && marks_a_gap(name))) fail_as_unlabelled(cells, row);
    if (is_numeric && has_fraction(name))
      cells.fail_at(row, fmt::format("{} is no class; for such targets, set `regression`", name));
    labels.add(name);
  }
  return labels;
}

std::set<std::string> as_headed(const Table& table, const std::vector<std::string>& names) {
  std::set<std::string> headings;
  for (const std::string& name : names) headings.insert(TableColumn(table, name).heading());
  return headings;
}

}  // namespace

TableEncoding::TableEncoding(const Table& training_rows, const EncodingOptions& options) {
  if (training_rows.size() == 0) fail(op, "there are no rows to fit it on");
  if (!options.label.empty()) {
    const TableColumn labels(training_rows, options.label);
    label_ = labels.heading();
    if (!options.regression)
      class_names_ = class_labels(labels).with_inputs(arange(labels.size())).class_names();
  } else if (options.regression) {
    fail(op, "regression needs a `label`, the heading of the targets' column");
  }
  const std::set<std::string> ignored = as_headed(training_rows, options.ignore);
  const std::set<std::string> categorical = as_headed(training_rows, options.categorical);
  for (const std::string& heading : training_rows.headings()) {
    if (heading == label_ || ignored.contains(heading)) continue;
    const TableColumn cells(training_rows, heading);
    Column column{.heading = heading};
    if (categorical.contains(heading) || !cells.looks_numeric()) {
      fit_categories(column, cells, categorical.contains(heading));
    } else {
      fit_numbers(column, cells);
    }
    columns_.push_back(std::move(column));
  }
  if (columns_.empty()) fail(op, "no column is left for the inputs");
  static_cast<void>(to_json());  // what cannot be saved is refused before training, not after
}

std::vector<std::string> TableEncoding::input_names() const {
  std::vector<std::string> names;
  for (const Column& column : columns_) {
    if (column.categories.empty()) names.push_back(column.heading);
    for (const std::string& category : column.categories)
      names.push_back(fmt::format("{}={}", column.heading, category));
    if (column.has_missing_flag) names.push_back(column.heading + " is missing");
  }
  return names;
}

Dataset TableEncoding::encode(const Table& table) const {
  if (table.size() == 0) return {};
  const int64_t width = input_size();
  const Tensor inputs = zeros({table.size(), width});
  auto* out = static_cast<float*>(inputs.mutable_address());
  for (const Column& column : columns_) {
    const TableColumn cells(table, column.heading);
    if (column.categories.empty()) {
      encode_numbers(column, cells, out, width);
    } else {
      encode_categories(column, cells, out, width);
    }
    out += std::max<size_t>(column.categories.size(), 1) + (column.has_missing_flag ? 1 : 0);
  }
  // A file of rows to predict may have no label column, or an empty one.
  if (label_.empty() || !find_heading(table.headings(), label_) ||
      table.drop_missing(label_).size() == 0) {
    return Dataset::from_tensors({.inputs = inputs}, class_names_);
  }
  const TableColumn labels(table, label_);
  if (class_names_.empty()) return {inputs, regression_targets(labels)};
  const ClassLabels classes = class_labels(labels);
  return Dataset(inputs, classes.in_order_of_appearance(), classes.names())
      .with_classes(class_names_);
}

}  // namespace tapegrad::data
