#include <tapegrad/data/table.hpp>

#include "classes.hpp"
#include "naming_file.hpp"
#include "stack.hpp"
#include "tables/layout.hpp"
#include "tables/table_column.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load_table";

template <class Contents>
Contents read_table(io::Reader reader, const TableOptions& options, std::string source) {
  reader.inflate_if_gzipped();
  CsvRows rows(std::move(reader), options.separator);
  const CsvLayout layout = read_header(rows, {.header = options.headings.empty()});
  const std::vector<std::string>& headings =
      options.headings.empty() ? layout.headings : options.headings;

  Contents table{.source = std::move(source), .separator = rows.separator()};
  std::vector<size_t> headed;
  for (size_t column = 0; column < headings.size(); ++column) {
    if (headings[column].empty()) continue;
    headed.push_back(column);
    table.headings.push_back(headings[column]);
  }
  if (headed.empty()) fail(op, "no column has a heading");
  table.columns.resize(headed.size());

  const auto add = [&](int64_t row, const Cells& cells, size_t full_width) {
    if (full_width <= headed.back() || cells.size() > headings.size())
      fail(op, "row {} has {} cells, but the table has {}", row, full_width, headings.size());
    // The first column may hold the row names that pandas and R write under no heading.
    for (size_t column = 1; column < cells.size(); ++column) {
      if (headings[column].empty() && !cells[column].empty())
        fail(op, "row {} has a cell in column {}, which has no heading", row, column + 1);
    }
    for (size_t i = 0; i < headed.size(); ++i)
      table.columns[i].emplace_back(headed[i] < cells.size() ? cells[headed[i]] : "");
    table.row_numbers.push_back(row);
  };
  for (const CsvRow& row : layout.first_rows)
    add(row.number, Cells(row.cells.begin(), row.cells.end()), row.full_width);
  for (const Cells* cells = &rows.next(); !cells->empty(); cells = &rows.next())
    add(rows.row_number(), *cells, rows.full_width());
  return table;
}

}  // namespace

Table load_table(const std::filesystem::path& path, const TableOptions& options) {
  return naming_file(path, [&] {
    return Table(read_table<Table::Contents>(io::Reader::of_file(op, path), options, path));
  });
}

Table parse_table(std::string_view bytes, const TableOptions& options) {
  return Table(read_table<Table::Contents>(io::Reader::of_bytes(op, bytes), options, ""));
}

Table::Table(Contents contents)
    : contents_(std::make_shared<const Contents>(std::move(contents))),
      rows_(index_range(0, std::ssize(contents_->row_numbers))) {}

const std::vector<std::string>& Table::headings() const { return contents_->headings; }

std::vector<std::string> Table::column(std::string_view heading) const {
  const TableColumn cells(*this, heading);
  std::vector<std::string> texts;
  for (int64_t row = 0; row < size(); ++row) texts.push_back(cells[row]);
  return texts;
}

Table Table::subset(const std::vector<int64_t>& indices) const {
  Table part = *this;
  part.rows_.clear();
  for (const int64_t index : indices) {
    if (index < 0 || index >= size()) fail("Table", "there is no row {} among {}", index, size());
    part.rows_.push_back(rows_[index]);
  }
  return part;
}

Table Table::drop_missing(std::string_view heading) const {
  const TableColumn cells(*this, heading);
  const bool is_numeric = cells.looks_numeric();
  std::vector<int64_t> kept = index_range(0, size());
  std::erase_if(kept, [&](int64_t row) {
    return cells.name_in(row).empty() || (is_numeric && marks_a_gap(cells[row]));
  });
  return subset(kept);
}

TableSplits Table::split(double fraction, const TableSplitOptions& options) const {
  Dataset indices = Dataset::from_tensors({.inputs = arange(size())});
  if (!options.stratify.empty()) {
    const TableColumn cells(*this, options.stratify);
    ClassLabels labels;
    for (int64_t row = 0; row < size(); ++row) labels.add(cells.name_in(row));
    indices = Dataset(arange(size()), labels.in_order_of_appearance());
  }
  const Splits parts = data::split(indices, fraction, options.seed);
  return {subset(parts.train.all().inputs.to_vector<int64_t>()),
          subset(parts.test.all().inputs.to_vector<int64_t>())};
}

}  // namespace tapegrad::data
