#include "frame.hpp"

namespace tapegrad::plot {
namespace {

constexpr std::string_view op = "line_chart";
constexpr size_t most_buckets = 1000;
constexpr size_t most_dotted_points = 12;

/// Neighbouring points of a series, of which only the highest and the lowest are drawn.
class Bucket {
 public:
  void add(Point point) {
    if (extremes_.size() < 2) {
      extremes_.push_back(point);
      return;
    }
    const int upper = extremes_[0].y < extremes_[1].y ? 0 : 1;
    if (point.y < extremes_[upper].y) {
      extremes_ = {extremes_[1 - upper], point};
    } else if (point.y > extremes_[1 - upper].y) {
      extremes_ = {extremes_[upper], point};
    }
  }
  /// In the order in which they came.
  const std::vector<Point>& extremes() const { return extremes_; }

 private:
  std::vector<Point> extremes_;
};

/// The unbroken stretches of a series, with a bounded number of points in all.
std::vector<std::vector<Point>> stretches(const Series& series, const Frame& frame) {
  const size_t count = series.y.size();
  const size_t bucket_size = count / most_buckets + 1;
  std::vector<std::vector<Point>> result(1);
  Bucket bucket;
  double rightmost = frame.box().left - 1;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Point> point = frame.locate(x_of(series, i), series.y[i]);
    if (point) bucket.add(*point);
    // A new pixel column also ends a bucket, since a log axis spreads the first points out.
    const bool new_column = point && point->x >= rightmost + 1 && rightmost < frame.box().right();
    if (new_column) rightmost = point->x;
    if (!new_column && i % bucket_size != 0 && i + 1 != count) continue;
    if (bucket.extremes().empty() && !result.back().empty()) result.emplace_back();
    result.back().insert(result.back().end(), bucket.extremes().begin(), bucket.extremes().end());
    bucket = {};
  }
  return result;
}

/// False if the series has nothing that can be drawn.
bool draw_series(Canvas& canvas, const Frame& frame, const Series& series, Color color) {
  std::string data;
  std::vector<Point> dots;
  for (const std::vector<Point>& stretch : stretches(series, frame)) {
    data += path_data(simplified(stretch, Preserve::shape).points);
    if (series.y.size() <= most_dotted_points)
      dots.insert(dots.end(), stretch.begin(), stretch.end());
  }
  if (data.empty()) return false;
  canvas.stroke(data, color, series.dashed);
  for (const Point dot : dots) canvas.dot(dot, 3.5, color);
  return true;
}

void draw_guide(Canvas& canvas, const Frame& frame, const Guide& guide) {
  const Box& box = frame.box();
  const double level = frame.pixel_y(guide.y);
  const std::string label = fitted(guide.label, 12, box.width / 2);
  canvas.line({box.left + text_width(label, 12) + 8, level}, {box.right(), level}, muted_ink, true);
  canvas.text({box.left + 4, level}, label, {.size = 12, .color = muted_ink, .halo = true});
}

}  // namespace

Figure line_chart(const std::vector<Series>& series, const LineChartOptions& options) {
  check_extent(op, "width", options.width);
  check_extent(op, "height", options.height);
  Ruler x(op, options.x, options.x_label);
  Ruler y(op, options.y, options.y_label);
  for (const Series& line : series) {
    check_lengths(op, line);
    for (size_t i = 0; i < line.y.size(); ++i) {
      x.include(x_of(line, i));
      y.include(line.y[i]);
    }
  }
  for (const Guide& guide : options.guides) y.include(guide.y);

  Canvas canvas(options.width, options.title, options.subtitle);
  Palette palette;
  const std::vector<Color> colors = canvas.legend(series, palette);
  const Frame frame(canvas, options.height, x, y);
  const Box& box = frame.box();
  canvas.begin_clip({box.left - 4, box.top - 4, box.width + 8, box.height + 5});
  for (const Guide& guide : options.guides) {
    if (y.can_show(guide.y)) draw_guide(canvas, frame, guide);
  }
  bool drawn = false;
  for (size_t i = 0; i < series.size(); ++i) {
    drawn |= draw_series(canvas, frame, series[i], colors[i]);
  }
  if (!drawn) canvas.text(box.center(), "no data", {.anchor = "middle", .halo = true});
  canvas.end_clip();
  return canvas.finish();
}

}  // namespace tapegrad::plot
