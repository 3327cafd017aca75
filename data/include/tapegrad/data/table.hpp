#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

// Tables with columns of text and missing cells. For one of numbers alone, see csv.hpp.
namespace tapegrad::data {

struct TableOptions {
  /// What parts the cells; ' ' stands for any run of blanks. If not given, the first rows decide.
  std::optional<char> separator{};
  /// The names of the columns, for a file that has no header.
  std::vector<std::string> headings{};
};

struct TableSplitOptions {
  std::string stratify{};  ///< a column of classes, each of which then gives its share
  uint64_t seed = 0;
};

struct TableSplits;

/// Rows of text cells under named columns. A cheap handle: copies and subsets share the cells.
class Table {
 public:
  int64_t size() const { return std::ssize(rows_); }
  const std::vector<std::string>& headings() const;
  /// The cells under a heading, as the file has them. Throws if there is no such column.
  std::vector<std::string> column(std::string_view heading) const;

  /// These rows, in this order.
  Table subset(const std::vector<int64_t>& indices) const;
  /// Without the rows whose cell in that column is missing.
  Table drop_missing(std::string_view heading) const;
  /// Holds out `fraction` of the rows at random: the same ones for the same seed.
  TableSplits split(double fraction, const TableSplitOptions& options = {}) const;

 private:
  friend class TableColumn;
  friend Table load_table(const std::filesystem::path& path, const TableOptions& options);
  friend Table parse_table(std::string_view bytes, const TableOptions& options);
  struct Contents;
  explicit Table(Contents contents);

  std::shared_ptr<const Contents> contents_;
  std::vector<int64_t> rows_;
};

struct TableSplits {
  Table train, test;
};

/// A CSV file or the like, gzipped or not, in any layout that `load_csv` reads.
Table load_table(const std::filesystem::path& path, const TableOptions& options = {});
/// The same from the bytes of such a file.
Table parse_table(std::string_view bytes, const TableOptions& options = {});

struct EncodingOptions {
  std::string label{};                     ///< the heading of the targets' column; none if empty
  bool regression = false;                 ///< targets are f32 [N, 1], rather than i64 [N] classes
  std::vector<std::string> ignore{};       ///< headings of columns to leave out, such as an id
  std::vector<std::string> categorical{};  ///< and of those to one-hot encode whatever they hold
};

/// How the rows of a table become f32 inputs: numbers are standardised, and categories are one-hot.
/// It is fitted on the training rows, and then encodes any table with the same columns.
class TableEncoding {
 public:
  TableEncoding(const Table& training_rows, const EncodingOptions& options);

  /// Inputs [N, input_size()], with targets if the table has the label's column.
  Dataset encode(const Table& table) const;

  int64_t input_size() const { return std::ssize(input_names()); }
  /// Such as "mass", "mass is missing" and "island=dream".
  std::vector<std::string> input_names() const;
  const ClassNames& class_names() const { return class_names_; }

  /// To keep with the model, as in the metadata of `nn::save`.
  std::string to_json() const;
  static TableEncoding from_json(std::string_view json);

 private:
  struct Column {
    std::string heading{};
    std::vector<std::string> categories{};  // sorted; none in a column of numbers
    double mean = 0, stddev = 1;
    bool has_missing_flag = false;  // a last input that is 1 where the cell is missing
  };
  TableEncoding() = default;

  std::vector<Column> columns_;
  std::string label_;
  ClassNames class_names_;  // none for regression
};

}  // namespace tapegrad::data
