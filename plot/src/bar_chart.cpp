#include <cmath>

#include "canvas.hpp"

namespace tapegrad::plot {
namespace {

constexpr std::string_view op = "bar_chart";
constexpr double row_height = 21;
constexpr double gap = 7;

std::string value_text(const Bar& bar, const BarGroup& group) {
  return format_number(bar.value) + (std::isfinite(bar.value) ? group.unit : "");
}

double largest_value(const BarGroup& group) {
  double largest = 0;
  for (const Bar& bar : group.bars) {
    if (bar.value < 0) fail(op, "bar '{}' is {}; bars cannot be negative", bar.name, bar.value);
    if (std::isfinite(bar.value)) largest = std::max(largest, bar.value);
  }
  return largest;
}

/// The room that names take left of the bars, and values right of them.
struct Columns {
  double names = 0;
  double values = 0;
};

Columns measure_columns(const std::vector<BarGroup>& groups, double chart_width) {
  Columns columns;
  for (const BarGroup& group : groups) {
    for (const Bar& bar : group.bars) {
      columns.names = std::max(columns.names, text_width(bar.name, label_size));
      columns.values = std::max(columns.values, text_width(value_text(bar, group), label_size));
    }
  }
  return {std::min(columns.names, 0.35 * chart_width), std::min(columns.values, chart_width / 4)};
}

void draw_group(Canvas& canvas, const BarGroup& group, Columns columns, double full_scale,
                Palette& palette) {
  canvas.take(gap);
  if (!group.label.empty()) {
    const Box row = canvas.take(row_height);
    canvas.text({row.left, row.center().y}, fitted(group.label, 1.12 * label_size, row.width),
                {.bold = true});
  }
  for (const Bar& bar : group.bars) {
    const Box row = canvas.take(row_height);
    const double start = row.left + columns.names + gap;
    canvas.text({start - gap, row.center().y}, fitted(bar.name, label_size, columns.names),
                {.anchor = "end", .color = muted_ink});
    double length = 0;
    if (std::isfinite(bar.value) && bar.value > 0) {
      length = bar.value / full_scale * (row.right() - columns.values - gap - start);
    }
    canvas.rectangle({start, row.top + 3, std::max(length, 0.5), row_height - 6},
                     palette.pick(bar.name, bar.color), 2);
    canvas.text({start + length + gap, row.center().y},
                fitted(value_text(bar, group), label_size, columns.values));
  }
}

}  // namespace

Figure bar_chart(const std::vector<BarGroup>& groups, const BarChartOptions& options) {
  check_extent(op, "width", options.width);
  double largest = 0;
  for (const BarGroup& group : groups) largest = std::max(largest, largest_value(group));

  Canvas canvas(options.width, options.title, options.subtitle);
  const Columns columns = measure_columns(groups, options.width);
  Palette palette;
  for (const BarGroup& group : groups) {
    draw_group(canvas, group, columns, options.shared_scale ? largest : largest_value(group),
               palette);
  }
  if (groups.empty()) canvas.text(canvas.take(60).center(), "no data", {.anchor = "middle"});
  canvas.take(4);
  return canvas.finish();
}

}  // namespace tapegrad::plot
