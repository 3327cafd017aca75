#include <algorithm>

#include "tables/numbers.hpp"
#include "tables/rows.hpp"

namespace tapegrad::data {
namespace {

// What one separator makes of the first rows.
struct Trial {
  char separator;
  bool parts_rows = false;
  bool has_header = false;  // a full row of text lies right above the first values
  int64_t values = 0;
  int64_t words = 0;  // from the first row with values on

  auto merit() const { return std::tuple(parts_rows, values > 0, has_header, values); }
};

Trial try_separator(std::string_view text, char separator) try {
  const std::deque<CsvRow> rows =
      CsvRows(io::Reader::of_bytes(csv_op, text), separator).take_sample();
  const size_t width = usual_width(rows);
  Trial trial{separator, width >= 2};
  for (const CsvRow& row : rows) {
    const int64_t values = std::ranges::count_if(row.cells, is_value);
    trial.values += values;
    if (trial.values == 0) {
      trial.has_header = row.cells.size() == width;
    } else {
      trial.words += std::ssize(row.cells) - values - std::ranges::count(row.cells, "");
    }
  }
  return trial;
} catch (const Error&) {
  return {separator};  // its quotes do not pair up
}

}  // namespace

char find_separator(std::string_view text) {
  // The text may stop anywhere; an even number of quotes keeps it from stopping inside a cell.
  text = text.substr(0, 1 << 18);
  if (std::ranges::count(text, '"') % 2 != 0) text = text.substr(0, text.rfind('"'));

  std::array trials{try_separator(text, ','), try_separator(text, ';'), try_separator(text, '\t'),
                    try_separator(text, '|')};
  std::ranges::stable_sort(trials, std::greater(), &Trial::merit);
  const Trial& best = trials[0];
  const bool best_fits = best.parts_rows && best.values > 0;
  // Labels often hold blanks, so those part the cells only where nothing else does as well.
  const Trial blanks = try_separator(text, ' ');
  if (blanks.parts_rows && blanks.values > 0 &&
      (!best_fits || (blanks.words == 0 && best.words > 0))) {
    return ' ';
  }
  if (best_fits && best.merit() == trials[1].merit()) {
    fail(csv_op, "either {:?} or {:?} could part its cells; give the `separator`", best.separator,
         trials[1].separator);
  }
  return best.parts_rows ? best.separator : ',';
}

}  // namespace tapegrad::data
