#include "tables/rows.hpp"

#include <algorithm>

#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr size_t piece_size = 1 << 20;
constexpr size_t longest_row = 16 * piece_size;

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

// Undoes the quoting of `cell`, which lies in `text`, in place.
std::string_view unquoted(std::string_view cell, std::string& text) {
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return cell;
  char* const begin = text.data() + (cell.data() - text.data());
  char* out = begin;
  for (size_t i = 1; i + 1 < cell.size(); ++i) {
    const char letter = cell[i];
    *out++ = letter;
    if (letter == '"' && cell[i + 1] == '"') ++i;
  }
  return trimmed({begin, out});
}

}  // namespace

CsvRows::CsvRows(io::Reader reader, std::optional<char> separator) : reader_(std::move(reader)) {
  read_more();
  reader_.refuse_if_known_format(text_);
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF"))
    fail(csv_op, "it is UTF-16 text; from a spreadsheet, save it as \"CSV UTF-8\"");
  if (const size_t zero = text_.find('\0'); zero != std::string::npos)
    fail(csv_op, "it is not a table in UTF-8 text: its byte {} is zero, as in a binary file",
         zero + 1);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text_.starts_with(byte_order_mark)) start_ = byte_order_mark.size();
  separator_ = separator ? *separator : find_separator(std::string_view(text_).substr(start_));
  if (separator_ == '"' || ends_line(separator_))
    fail(csv_op, "{:?} cannot be the separator", separator_);
}

void CsvRows::read_more() {
  text_.erase(0, start_);
  start_ = 0;
  const size_t kept = text_.size();
  if (kept >= longest_row)
    fail(csv_op, "row {} is longer than {} MiB", row_number_ + 1, longest_row >> 20);
  const size_t wanted = std::min<uint64_t>(piece_size, reader_.remaining() + 1);
  text_.resize(kept + wanted);
  const size_t count = reader_.read_some(std::span(text_).subspan(kept));
  text_.resize(kept + count);
  at_end_ = count < wanted;
}

bool CsvRows::cut_row() {
  cells_.clear();
  const char *cell = text_.data() + start_, *at = cell, *const end = text_.data() + text_.size();
  const char separator = separator_, other_separator = separator == ' ' ? '\t' : separator;
  bool quoted = false, opened_with_quote = false;
  for (; at != end && (quoted || !ends_line(*at)); ++at) {
    if (*at == '"') {
      opened_with_quote = opened_with_quote || trimmed({cell, at}).empty();
      quoted ^= opened_with_quote;
    } else if ((*at == separator || *at == other_separator) && !quoted) {
      if (separator != ' ' || cell != at) cells_.emplace_back(cell, at);
      cell = at + 1;
      opened_with_quote = false;
    }
  }
  if (end - at < 2 && !at_end_) return false;  // a \r may yet be followed by \n
  if (quoted) fail(csv_op, "row {} opens a quote and never closes it", row_number_ + 1);
  if (separator != ' ' || cell != at) cells_.emplace_back(cell, at);
  if (at != end) at += std::string_view(at, end).starts_with("\r\n") ? 2 : 1;
  start_ = at - text_.data();
  return true;
}

const Cells& CsvRows::next() {
  cells_.clear();
  while (cells_.empty() && !(at_end_ && start_ == text_.size())) {
    while (!cut_row()) read_more();
    ++row_number_;
    full_width_ = cells_.size();
    starts_quoted_ = !cells_.empty() && cells_[0].starts_with('"');
    for (std::string_view& cell : cells_) cell = unquoted(trimmed(cell), text_);
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return cells_;
}

std::deque<CsvRow> CsvRows::take_sample() {
  constexpr size_t most_rows = 32, most_cells = 1 << 22;
  std::deque<CsvRow> rows;
  for (size_t held = 0; rows.size() < most_rows && held < most_cells && !next().empty();) {
    rows.push_back({row_number_, {cells_.begin(), cells_.end()}, full_width_, starts_quoted_});
    held += cells_.size();
  }
  return rows;
}

size_t usual_width(const std::deque<CsvRow>& rows) {
  std::vector<size_t> widths;
  for (const CsvRow& row : rows) widths.push_back(row.cells.size());
  std::ranges::sort(widths);
  return widths.empty() ? 0 : widths[widths.size() * 2 / 3];
}

}  // namespace tapegrad::data
