#include "frame.hpp"

namespace tapegrad::plot {
namespace {

constexpr double tick_size = 12;
constexpr double label_room = 20;
constexpr Color grid{0xe9edf3};

double widest(const std::vector<Tick>& ticks) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, text_width(tick.label, tick_size));
  return width;
}

}  // namespace

void check_lengths(std::string_view op, const Series& series) {
  if (!series.x.empty() && series.x.size() != series.y.size()) {
    fail(op, "series '{}' has {} x values and {} y values", series.name, series.x.size(),
         series.y.size());
  }
}

Frame::Frame(Canvas& canvas, double height, Ruler x, Ruler y) : x_(std::move(x)), y_(std::move(y)) {
  const Box area = canvas.take(height);
  const double inner_height = height - 10 - label_room * (x_.label().empty() ? 1 : 2);
  const std::vector<Tick> ticks = y_.ticks(inner_height / 26);
  const double indent =
      std::min(widest(ticks) + 6 + (y_.label().empty() ? 0 : label_room), area.width / 2);
  box_ = {area.left + indent, area.top + 10, area.width - indent - 4, inner_height};

  for (const Tick& tick : ticks) {
    const double level = box_.bottom() - tick.fraction * box_.height;
    canvas.line({box_.left, level}, {box_.right(), level}, grid);
    canvas.text({box_.left - 6, level}, tick.label,
                {.anchor = "end", .size = tick_size, .color = muted_ink});
  }
  canvas.text({area.left + 5, box_.center().y}, fitted(y_.label(), label_size, height - 30),
              {.anchor = "middle", .color = muted_ink, .upwards = true});
  draw_x(canvas);
}

void Frame::draw_x(Canvas& canvas) const {
  const double spacing = std::max(44.0, widest(x_.ticks(box_.width / 44)) + 14);
  for (const Tick& tick : x_.ticks(std::max(2.0, box_.width / spacing))) {
    const double across = box_.left + tick.fraction * box_.width;
    canvas.line({across, box_.top}, {across, box_.bottom()}, grid);
    canvas.text({across, box_.bottom() + 12}, tick.label,
                {.anchor = "middle", .size = tick_size, .color = muted_ink});
  }
  canvas.line({box_.left, box_.bottom()}, {box_.right(), box_.bottom()}, Color{0xa8b3c4});
  canvas.text({box_.center().x, box_.bottom() + 31}, fitted(x_.label(), label_size, box_.width),
              {.anchor = "middle", .color = muted_ink});
}

std::optional<Point> Frame::locate(double x, double y) const {
  if (!x_.can_show(x) || !y_.can_show(y)) return std::nullopt;
  return Point{box_.left + x_.fraction(x) * box_.width, pixel_y(y)};
}

}  // namespace tapegrad::plot
