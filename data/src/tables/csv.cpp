#include <tapegrad/data/csv.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <limits>
#include <map>

#include "classes.hpp"
#include "folders.hpp"
#include "images/pixels.hpp"
#include "naming_file.hpp"
#include "tables/layout.hpp"
#include "tables/numbers.hpp"

namespace tapegrad::data {
namespace {

// 0 for a column that cannot hold labels, and 2 for one that looks the part: a few whole numbers.
// Among pixels, 1 is for one that has many values, or that one fills as black fills a corner.
int likeness_to_labels(const std::vector<double>& column, bool among_pixels) {
  std::map<double, size_t> counts;
  size_t commonest = 0;
  for (const double value : column) {
    if (!is_whole(value)) return 0;
    commonest = std::max(commonest, ++counts[value]);
  }
  if (counts.size() == 1 && column[0] == 0) return 0;
  if (!among_pixels) return counts.size() <= 100 ? 2 : 0;
  return counts.size() <= 100 && commonest * 10 <= column.size() * 8 ? 2 : 1;
}

bool is_digits(std::string_view cell) {
  return cell.find_first_not_of("+-0123456789") == std::string_view::npos;
}

// Whether T changes the whole part of a cell's number. One such as 1e30 claims no such precision.
template <class T>
bool loses_digits(double number, std::string_view cell) {
  const double size = std::abs(number);
  if (size < std::ldexp(1.0, std::numeric_limits<T>::digits)) return false;
  const auto held = static_cast<T>(number);
  if (is_digits(cell)) return !cell.ends_with(fmt::format("{:.0f}", std::abs(held)));
  return size < 0x1p53 && held != number && parse_number(fmt::format("{}", held)) != number;
}

template <class T>
class TableBuilder {
 public:
  TableBuilder(CsvLayout layout, const CsvOptions& options, char separator)
      : layout_(std::move(layout)), options_(options), reader_(separator) {
    for (size_t column = 0; column < layout_.width; ++column) {
      const bool is_headed = !layout_.headings.empty() && !layout_.headings[column].empty();
      if (!is_headed && layout_.all_cells(column, [](const auto& cell) { return cell.empty(); }))
        empty_columns_.push_back(column);
    }
  }

  Dataset read(CsvRows& rows) {
    for (const CsvRow& row : layout_.first_rows)
      add(row.number, Cells(row.cells.begin(), row.cells.end()));
    for (const Cells* cells = &rows.next(); !cells->empty(); cells = &rows.next())
      add(rows.row_number(), *cells);
    check_guesses();
    return finish();
  }

 private:
  struct Gap {
    int64_t row;
    size_t column;
    std::string text;
  };

  void add(int64_t row, const Cells& cells) {
    row_ = row;
    if (cells.size() > layout_.width)
      fail(csv_op, "row {} has {} cells, but the table has {}", row, cells.size(), layout_.width);
    for (const size_t column : empty_columns_) {
      if (column < cells.size() && !cells[column].empty() && column != 0)
        fail_at(column, "this column is empty in the first rows");
    }
    for (const size_t column : layout_.numbers) numbers_.push_back(number_in(cells, column));
    if (layout_.label) add_target(cells, *layout_.label);
  }

  // What only the whole file can tell.
  void check_guesses() {
    if (reader_.is_ambiguous()) fail(csv_op, "{}", NumberReader::ambiguity);
    if (first_gap_ && word_labels_ == 0) {
      row_ = first_gap_->row;
      fail_at(first_gap_->column, fmt::format("the label is missing: {:?}", first_gap_->text));
    }
    if (word_labels_ == 0) return;
    if (first_row_may_be_header()) fail_as_possible_header(layout_.first_rows[0]);
    if (layout_.label_is_guessed && !options_.pixels && labels_.size() >= 10 &&
        labels_.class_count() == labels_.size()) {
      fail(csv_op,
           "column {} differs in every row, as names do and labels do not; give the "
           "`label` or `label_column`",
           *layout_.label + 1);
    }
  }

  // As in "400,410,species": a word that no other row has, among numbers or beside rising ones.
  bool first_row_may_be_header() const {
    const std::vector<std::string>& cells = layout_.first_rows[0].cells;
    if (options_.header || !layout_.headings.empty() || is_value(cells[*layout_.label]) ||
        !labels_.first_label_is_unique() || labels_.size() == 1) {
      return false;
    }
    if (word_labels_ == 1) return true;
    std::vector<double> numbers;
    for (const size_t column : layout_.numbers)
      numbers.push_back(parse_number(cells[column]).value_or(0));
    const bool are_ordered =
        std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
        std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
    return are_ordered && labels_.class_count() >= 3 &&
           labels_.size() + 1 >= 2 * labels_.class_count();
  }

  // Moves the first or the last column of `table` into the labels, and returns the others.
  Tensor take_labels(const Tensor& table) {
    const auto first = kernels::select(table, 1, 0).to_vector<double>();
    const auto last = kernels::select(table, 1, -1).to_vector<double>();
    const int lead =
        likeness_to_labels(first, options_.pixels) - likeness_to_labels(last, options_.pixels);
    if (lead == 0) {
      fail(csv_op,
           "cannot tell whether the first or the last column holds the labels; give the "
           "`label_column`, or add a header row that heads one \"label\"");
    }
    for (const double label : lead > 0 ? first : last) labels_.add(label);
    layout_.label = lead > 0 ? layout_.numbers.front() : layout_.numbers.back();
    std::erase(layout_.numbers, *layout_.label);
    return lead > 0 ? kernels::slice(table, 1, 1, table.size(1)) : kernels::slice(table, 1, 0, -1);
  }

  InputFormat headings() const {
    // Where pandas numbered the label's column with the rest, the numbers are mere positions.
    if (layout_.headings.empty() || is_number(layout_.headings[*layout_.label])) return {};
    InputFormat format{.label = layout_.headings[*layout_.label]};
    for (const size_t column : layout_.numbers) format.columns.push_back(layout_.headings[column]);
    return format;
  }

  Dataset finish() {
    Tensor inputs = numbers_.borrow_as_table(std::ssize(layout_.numbers));
    inputs = kernels::clone(layout_.label ? inputs : take_labels(inputs));
    numbers_ = {};
    InputFormat format = headings();
    if (options_.pixels) {
      const Images images = as_images(
          csv_op, inputs, {options_.pixel_range, options_.like.pixel_range, options_.transposed});
      inputs = images.pixels;
      format.pixel_range = images.range;
    } else {
      inputs = kernels::cast(inputs, dtype_of<T>());
    }
    if (!options_.regression) return labels_.with_inputs(inputs, std::move(format));
    return {inputs, kernels::unsqueeze(tensor(targets_, dtype_of<T>()), 1), {}, std::move(format)};
  }

  [[noreturn]] void fail_at(size_t column, std::string_view cause) const {
    const bool is_headed = !layout_.headings.empty();
    const std::string heading = is_headed ? fmt::format(" ({:.40})", layout_.headings[column]) : "";
    const bool may_be_header =
        !is_headed && !options_.header && row_ == layout_.first_rows[0].number;
    fail(csv_op, "row {}, column {}{}: {}{}", row_, column + 1, heading, cause,
         may_be_header ? "; if this row is the header, set `header`" : "");
  }

  T number_in(const Cells& cells, size_t column) {
    if (column >= cells.size()) fail_at(column, "the row ends before this cell");
    const std::string_view cell = cells[column];
    std::optional<double> number = reader_.read(cell);
    if (!number) number = parse_truth(cell);
    if (!number) fail_at(column, reader_.complaint(cell) + advice_on_text(column));
    if (std::abs(*number) >= 0x1p24) check_large(*number, cell, column);
    return static_cast<T>(*number);
  }

  std::string advice_on_text(size_t column) const {
    const auto is_word = [](const std::string& cell) { return !cell.empty() && !is_value(cell); };
    if (layout_.headings.empty() || column == layout_.label || !layout_.all_cells(column, is_word))
      return {};
    return "; a column of text must be the `label`, or be left out";
  }

  void check_large(double number, std::string_view cell, size_t column) const {
    if (std::abs(number) > std::numeric_limits<T>::max())
      fail_at(column, fmt::format("{} is too large for f32; set `dtype` to f64", number));
    if (options_.dtype == DType::f32 || !loses_digits<T>(number, cell)) return;
    fail_at(column,
            fmt::format(
                "{} cannot hold {:.40} exactly; {} to f32 to round it", dtype_of<T>(), cell,
                options_.dtype ? "`ignore` the column, or set `dtype`" : "set `dtype` to f64, or"));
  }

  void add_target(const Cells& cells, size_t column) {
    if (options_.regression) return targets_.push_back(number_in(cells, column));
    if (column >= cells.size() || cells[column].empty()) fail_at(column, "the label is missing");
    const std::string_view cell = cells[column];
    const std::optional<double> number = may_be_number(cell) ? reader_.read(cell) : std::nullopt;
    if (!number) return add_text_label(std::string(cell), column);
    if (is_digits(cell) && std::abs(*number) >= 0x1p53) return labels_.add(std::string(cell));
    if (!is_whole(*number))
      fail_at(column, fmt::format("{} is no class; for such targets, set `regression`", *number));
    labels_.add(*number);
  }

  // Among words, "NA" or "null" may well name a class; among numbers it does not.
  void add_text_label(const std::string& label, size_t column) {
    if (word_labels_ > 0 || !marks_a_gap(label)) ++word_labels_;
    if (word_labels_ == 0 && !first_gap_) first_gap_ = Gap{row_, column, label};
    labels_.add(label);
  }

  // Keeps a label such as "St. Ives" from settling the file's decimal mark.
  static bool may_be_number(std::string_view cell) {
    return cell.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
  }

  CsvLayout layout_;
  const CsvOptions& options_;
  std::vector<size_t> empty_columns_;
  NumberReader reader_;
  int64_t row_ = 0;
  NumberList<T> numbers_;
  ClassLabels labels_;
  std::vector<T> targets_;
  std::optional<Gap> first_gap_;
  int64_t word_labels_ = 0;
};

Dataset read_csv(io::Reader reader, const CsvOptions& options) {
  const DType dtype = options.dtype.value_or(DType::f32);
  if (dtype != DType::f32 && (dtype != DType::f64 || options.pixels))
    fail(csv_op, "dtype must be f32{}, not {}", options.pixels ? " for pixels" : " or f64", dtype);
  reader.inflate_if_gzipped();
  CsvRows rows(std::move(reader), options.separator);
  CsvLayout layout = read_header(rows, options);
  choose_columns(layout, options);
  return with_floating_type(dtype, [&]<class T>() {
    return TableBuilder<T>(std::move(layout), options, rows.separator()).read(rows);
  });
}

}  // namespace

Dataset load_csv(const Path& path, const CsvOptions& options) {
  CsvOptions settled = options;
  if (!settled.transposed) settled.transposed = is_emnist(path);
  return naming_file(path, [&] { return read_csv(io::Reader::of_file(csv_op, path), settled); });
}

Dataset parse_csv(std::string_view bytes, const CsvOptions& options) {
  return read_csv(io::Reader::of_bytes(csv_op, bytes), options);
}

Splits with_test_table(const Dataset& train, const Path& test, CsvOptions options) {
  options.like = train.input_format();
  return with_common_classes(csv_op, train, load_csv(test, options));
}

Splits load_csv_splits(const Path& train, const Path& test, const CsvOptions& options) {
  return with_test_table(load_csv(train, options), test, options);
}

}  // namespace tapegrad::data
