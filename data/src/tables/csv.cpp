#include <tapegrad/data/csv.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>
#include <limits>
#include <map>

#include "classes.hpp"
#include "images/pixels.hpp"
#include "tables/layout.hpp"
#include "tables/numbers.hpp"

namespace tapegrad::data {
namespace {

// 0 for a column that cannot hold labels, 1 for one that could, 2 for one that looks the part:
// a few values, none of which nearly fills it as black fills a corner pixel.
int likeness_to_labels(const std::vector<double>& column) {
  std::map<double, size_t> counts;
  size_t commonest = 0;
  for (const double value : column) {
    if (!is_whole(value)) return 0;
    commonest = std::max(commonest, ++counts[value]);
  }
  if (counts.size() == 1 && column[0] == 0) return 0;
  return counts.size() <= 100 && commonest * 10 <= column.size() * 8 ? 2 : 1;
}

// Moves the first or the last column of `table` into `labels`, and returns the others.
Tensor take_labels(const Tensor& table, ClassLabels& labels) {
  const auto first = kernels::select(table, 1, 0).to_vector<double>();
  const auto last = kernels::select(table, 1, -1).to_vector<double>();
  const int lead = likeness_to_labels(first) - likeness_to_labels(last);
  if (lead == 0) {
    fail(csv_op,
         "cannot tell whether the first or the last column holds the labels; add a header row "
         "that heads one \"label\"");
  }
  for (const double label : lead > 0 ? first : last) labels.add(label);
  return lead > 0 ? kernels::slice(table, 1, 1, table.size(1)) : kernels::slice(table, 1, 0, -1);
}

// How R, pandas, databases and spreadsheets write that there is no value.
bool marks_a_gap(std::string_view cell) {
  static constexpr std::array marks{"na", "n/a", "#n/a", "nan", "inf", "-inf", "null"};
  return std::ranges::count(marks, lower_case(cell)) != 0 ||
         (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')));
}

class TableBuilder {
 public:
  TableBuilder(const CsvLayout& layout, const CsvOptions& options, char delimiter)
      : layout_(layout), options_(options), reader_(delimiter) {}

  void add(int64_t row, const Cells& cells) {
    row_ = row;
    if (cells.size() > layout_.width)
      fail(csv_op, "row {} has {} cells, but the table has {}", row, cells.size(), layout_.width);
    for (const size_t column : layout_.numbers) numbers_.push_back(number_in(cells, column));
    if (layout_.label) add_target(cells, *layout_.label);
  }

  Dataset finish() {
    if (reader_.is_ambiguous()) {
      fail(csv_op,
           "numbers such as 1.234 or 1,234 could be fractions or thousands here; save the "
           "file with commas between cells and no thousands separators");
    }
    if (first_gap_ && !has_word_labels_) {
      row_ = first_gap_->row;
      fail_at(first_gap_->column, fmt::format("the label is missing: {:?}", first_gap_->text));
    }
    Tensor table = numbers_.borrow_as_table(std::ssize(layout_.numbers));
    if (!layout_.label) table = take_labels(table, labels_);
    table = kernels::clone(table);
    numbers_ = {};
    const Tensor inputs =
        options_.pixels ? as_images(csv_op, table) : kernels::cast(table, DType::f32);
    if (options_.regression) return {inputs, kernels::unsqueeze(tensor(targets_), 1)};
    return labels_.with_inputs(inputs);
  }

 private:
  struct Gap {
    int64_t row;
    size_t column;
    std::string text;
  };

  [[noreturn]] void fail_at(size_t column, std::string_view cause) const {
    const std::string heading =
        layout_.headings.empty() ? "" : fmt::format(" ({:.40})", layout_.headings[column]);
    fail(csv_op, "row {}, column {}{}: {}", row_, column + 1, heading, cause);
  }

  float number_in(const Cells& cells, size_t column) {
    if (column >= cells.size()) fail_at(column, "the row ends before this cell");
    const std::optional<double> number = reader_.read(cells[column]);
    if (!number) fail_at(column, reader_.complaint(cells[column]));
    if (std::abs(*number) > std::numeric_limits<float>::max())
      fail_at(column, fmt::format("{} is too large for f32", *number));
    if (options_.pixels && column != layout_.label && (*number < 0 || *number > 255))
      fail_at(column, fmt::format("{} is not a pixel, in 0..255 or 0..1", *number));
    return static_cast<float>(*number);
  }

  void add_target(const Cells& cells, size_t column) {
    if (options_.regression) return targets_.push_back(number_in(cells, column));
    if (column >= cells.size() || cells[column].empty()) fail_at(column, "the label is missing");
    const std::string_view cell = cells[column];
    const std::optional<double> number = may_be_number(cell) ? reader_.read(cell) : std::nullopt;
    if (!number) return add_text_label(std::string(cell), column);
    if (!is_whole(*number))
      fail_at(column, fmt::format("{} is no class; for such targets, set `regression`", *number));
    labels_.add(*number);
  }

  // Among words, "NA" or "null" may well name a class; among numbers it does not.
  void add_text_label(const std::string& label, size_t column) {
    has_word_labels_ = has_word_labels_ || !marks_a_gap(label);
    if (!has_word_labels_ && !first_gap_) first_gap_ = Gap{row_, column, label};
    labels_.add(label);
  }

  // Keeps a label such as "St. Ives" from settling the file's decimal mark.
  static bool may_be_number(std::string_view cell) {
    return cell.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
  }

  const CsvLayout& layout_;
  const CsvOptions& options_;
  NumberReader reader_;
  int64_t row_ = 0;
  NumberList numbers_;
  ClassLabels labels_;
  std::vector<float> targets_;
  std::optional<Gap> first_gap_;
  bool has_word_labels_ = false;
};

Dataset read_csv(ByteStream stream, const CsvOptions& options) {
  CsvRows rows(std::move(stream));
  const CsvLayout layout = read_layout(rows, options);
  TableBuilder table(layout, options, rows.delimiter());
  for (const CsvRow& row : layout.first_rows)
    table.add(row.number, Cells(row.cells.begin(), row.cells.end()));
  while (true) {
    const Cells& cells = rows.next();
    if (cells.empty()) return table.finish();
    table.add(rows.row_number(), cells);
  }
}

}  // namespace

Dataset load_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return naming_file(path, [&] { return read_csv(ByteStream::of_file(csv_op, path), options); });
}

Dataset parse_csv(std::string_view bytes, const CsvOptions& options) {
  return read_csv(ByteStream::of_bytes(csv_op, bytes), options);
}

}  // namespace tapegrad::data
