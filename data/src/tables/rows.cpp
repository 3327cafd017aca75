#include "tables/rows.hpp"

#include <algorithm>

#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr size_t piece_size = 1 << 20;
constexpr size_t longest_row = 16 * piece_size;

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

// The one found on most lines. A comma loses a tie, since it may be a decimal mark.
char find_delimiter(std::string_view text) {
  char best = ',';
  int64_t most_lines = 1;
  for (const char candidate : {',', '|', ';', '\t'}) {
    int64_t lines = 0;
    bool quoted = false, counted = false;
    for (const char letter : text) {
      quoted ^= letter == '"';
      if (quoted) continue;
      if (letter == candidate && !counted) ++lines;
      counted = (counted || letter == candidate) && !ends_line(letter);
    }
    if (lines > 0 && lines * 5 >= most_lines * 4) best = candidate;
    most_lines = std::max(most_lines, lines);
  }
  return best;
}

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

CsvRows::CsvRows(ByteStream stream) : stream_(std::move(stream)) {
  read_more();
  if (text_.find('\0') != std::string::npos)
    fail(csv_op, "it is not UTF-8 text; from a spreadsheet, save it as \"CSV UTF-8\"");
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text_.starts_with(byte_order_mark)) start_ = byte_order_mark.size();
  delimiter_ = find_delimiter(text_);
}

void CsvRows::read_more() {
  text_.erase(0, start_);
  start_ = 0;
  const size_t kept = text_.size();
  if (kept >= longest_row)
    fail(csv_op, "row {} is longer than {} MiB", row_number_ + 1, longest_row >> 20);
  text_.resize(kept + piece_size);
  const size_t count = stream_.read(std::span(text_).subspan(kept));
  text_.resize(kept + count);
  at_end_ = count < piece_size;
}

bool CsvRows::cut_row() {
  cells_.clear();
  const char *cell = text_.data() + start_, *at = cell, *const end = text_.data() + text_.size();
  bool quoted = false, opened_with_quote = false;
  for (; at != end && (quoted || !ends_line(*at)); ++at) {
    if (*at == '"') {
      opened_with_quote = opened_with_quote || trimmed({cell, at}).empty();
      quoted ^= opened_with_quote;
    } else if (*at == delimiter_ && !quoted) {
      cells_.emplace_back(cell, at);
      cell = at + 1;
      opened_with_quote = false;
    }
  }
  if (end - at < 2 && !at_end_) return false;  // a \r may yet be followed by \n
  if (quoted) fail(csv_op, "row {} opens a quote and never closes it", row_number_ + 1);
  cells_.emplace_back(cell, at);
  if (at != end) at += std::string_view(at, end).starts_with("\r\n") ? 2 : 1;
  start_ = at - text_.data();
  return true;
}

const Cells& CsvRows::next() {
  cells_.clear();
  while (cells_.empty() && !(at_end_ && start_ == text_.size())) {
    while (!cut_row()) read_more();
    ++row_number_;
    for (std::string_view& cell : cells_) cell = unquoted(trimmed(cell), text_);
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return cells_;
}

}  // namespace tapegrad::data
