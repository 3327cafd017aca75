#include <fmt/ranges.h>
#include <tapegrad/plot/contours.hpp>

#include "frame.hpp"
#include "height_field.hpp"

namespace tapegrad::plot {
namespace {

constexpr std::string_view op = "contour_map";
constexpr int64_t longest_side = 1024;
constexpr int level_count = 14;
constexpr Color high_ground{0xfafbfd};
constexpr Color low_ground{0xb9c8dc};

void draw_ground(Canvas& canvas, const Box& box, const HeightField& field) {
  canvas.rectangle(box, high_ground);
  canvas.markup(
      R"(<g fill-rule="evenodd" stroke="#7f93b0" stroke-opacity=".4" stroke-width=".6">)");
  double depth = 0;
  for (const double level : field.levels(level_count)) {
    std::string data;
    for (std::vector<Point>& loop : field.contours(level)) {
      for (Point& point : loop) {
        point = {box.left + point.x * box.width, box.bottom() - point.y * box.height};
      }
      data += path_data(simplified(loop, Preserve::shape).points) + "z";
    }
    const Color shade = blend(high_ground, low_ground, ++depth / level_count);
    canvas.markup(fmt::format(R"(<path d="{}" fill="{}"/>)", data, hex(shade)));
  }
  canvas.markup("</g>\n");
}

std::vector<Point> locate_path(const Frame& frame, const Series& path) {
  check_lengths(op, path);
  std::vector<Point> points;
  for (size_t i = 0; i < path.y.size(); ++i) {
    const std::optional<Point> point = frame.locate(x_of(path, i), path.y[i]);
    if (!point) break;
    points.push_back(*point);
  }
  return points;
}

std::string circle(Point center, double radius, std::string_view attributes) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" {}/>)", center.x, center.y,
                     radius, attributes);
}

/// The page's script relies on this layout: the paths, a dot at the end of each, then the start.
void draw_race(Canvas& canvas, const Frame& frame, const Race& race, bool shown, Palette& palette) {
  std::optional<Point> start;
  std::string paths;
  std::string ends;
  // Each dot is smaller than the last, so that all show where they end in one place.
  double radius = std::min(3.0 + static_cast<double>(race.size()), 9.0);
  for (const Series& path : race) {
    const SimplifiedLine line = simplified(locate_path(frame, path), Preserve::timing);
    if (line.points.empty()) continue;
    const std::string color = hex(palette.pick(path.name, path.color));
    paths += fmt::format(R"(<path d="{}" stroke="{}" data-steps="{}"{}/>)", path_data(line.points),
                         color, fmt::join(line.steps, " "), dashes(path.dashed));
    radius = std::max(radius - 1.1, 2.0);
    ends += circle(line.points.back(), radius, fmt::format(R"(fill="{}")", color));
    start = line.points.front();
  }
  if (!start) return;
  canvas.markup(circle(*start, 1.4, R"(fill="#7b889c")"));
  canvas.markup(fmt::format("<g class=\"race\" stroke-width=\"1.6\"{}>{}{}{}</g>\n",
                            shown ? "" : R"( display="none")", paths, ends,
                            circle(*start, 4, R"(fill="#fff" stroke="#1e293b")")));
}

void draw_landmark(Canvas& canvas, const Frame& frame, const Landmark& landmark) {
  const std::optional<Point> at = frame.locate(landmark.x, landmark.y);
  if (!at) return;
  canvas.line({at->x - 3, at->y - 3}, {at->x + 3, at->y + 3}, ink);
  canvas.line({at->x - 3, at->y + 3}, {at->x + 3, at->y - 3}, ink);
  canvas.text({at->x, at->y - landmark.label_rise}, landmark.label,
              {.anchor = "middle", .size = 12, .halo = true});
}

}  // namespace

Figure contour_map(const Tensor& heights, const std::vector<Race>& races,
                   const ContourOptions& options) {
  if (heights.dim() != 2 || std::min(heights.size(0), heights.size(1)) < 2 ||
      std::max(heights.size(0), heights.size(1)) > longest_side) {
    fail(op, "heights are {}; they must be [rows, columns], 2 to {} a side",
         to_string(heights.shape()), longest_side);
  }
  check_extent(op, "width", options.width);
  check_extent(op, "height", options.height);

  Canvas canvas(options.width, options.title, options.subtitle);
  Palette palette;
  if (!races.empty()) canvas.legend(races.front(), palette);
  const Frame frame(canvas, options.height, Ruler(op, {.min = options.x.min, .max = options.x.max}),
                    Ruler(op, {.min = options.y.min, .max = options.y.max}));
  canvas.begin_clip(frame.box());
  draw_ground(canvas, frame.box(), HeightField(heights));
  for (const Landmark& landmark : options.landmarks) draw_landmark(canvas, frame, landmark);
  for (const Race& race : races) draw_race(canvas, frame, race, &race == races.data(), palette);
  canvas.markup(fmt::format(
      R"(<text class="clock" x="{:.1f}" y="{:.1f}" text-anchor="end" font-size="12" fill="{}"/>)",
      frame.box().right() - 6, frame.box().bottom() - 7, hex(ink)));
  canvas.end_clip();
  return canvas.finish("chart map");
}

}  // namespace tapegrad::plot
