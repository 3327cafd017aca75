#include "canvas.hpp"

#include <tapegrad/tensor/files.hpp>

#include <cmath>

namespace tapegrad::plot {
namespace {

std::string placement(const Box& box) {
  return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", box.left, box.top,
                     box.width, box.height);
}

}  // namespace

void Figure::save(const std::filesystem::path& path) const { write_file(path, svg); }

std::string_view dashes(bool dashed) { return dashed ? R"( stroke-dasharray="4 5")" : ""; }

void check_extent(std::string_view op, std::string_view option, int pixels) {
  if (pixels < 160 || pixels > 10000) {
    fail(op, "{} is {}; it must be from 160 to 10000 pixels", option, pixels);
  }
}

Canvas::Canvas(double width, std::string_view title, std::string_view subtitle)
    : width_(width), title_(title) {
  wrapped_text(title, {.size = 15, .bold = true});
  wrapped_text(subtitle, {.color = muted_ink});
}

Box Canvas::take(double height) {
  const Box box{margin, taken_, width_ - 2 * margin, height};
  taken_ += height;
  return box;
}

void Canvas::wrapped_text(std::string_view words, const TextStyle& style) {
  const double weighted_size = style.size * (style.bold ? 1.12 : 1);
  for (const std::string& row : wrapped(words, weighted_size, width_ - 2 * margin)) {
    text({margin, take(style.size + 6).center().y}, row, style);
  }
}

void Canvas::text(Point at, std::string_view text, const TextStyle& style) {
  if (text.empty()) return;
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" dy=".35em" font-size="{:.3g}" fill="{}")",
                       at.x, at.y, style.size, hex(style.color));
  if (style.anchor != "start") body_ += fmt::format(R"( text-anchor="{}")", style.anchor);
  if (style.bold) body_ += R"( font-weight="600")";
  if (style.halo) body_ += R"( stroke="#fff" stroke-width="3" paint-order="stroke")";
  if (style.upwards)
    body_ += fmt::format(R"~( transform="rotate(-90 {:.1f} {:.1f})")~", at.x, at.y);
  body_ += fmt::format(">{}</text>\n", escaped(text));
}

void Canvas::rectangle(const Box& box, Color fill, double corner_radius) {
  body_ += fmt::format(R"(<rect {} rx="{}" fill="{}"/>)", placement(box), corner_radius, hex(fill));
}

void Canvas::line(Point from, Point to, Color color, bool dashed) {
  body_ += fmt::format(R"(<path d="{}" stroke="{}"{}/>)", path_data(std::array{from, to}),
                       hex(color), dashes(dashed));
}

void Canvas::stroke(std::string_view path_data, Color color, bool dashed) {
  body_ += fmt::format(R"(<path d="{}" stroke="{}" stroke-width="2"{}/>)", path_data, hex(color),
                       dashes(dashed));
}

void Canvas::dot(Point center, double radius, Color fill) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.2g}" fill="{}" stroke="#fff"/>)",
                       center.x, center.y, radius, hex(fill));
}

std::vector<Color> Canvas::legend(const std::vector<Series>& series, Palette& palette) {
  constexpr double sample_width = 20;
  std::vector<Color> colors;
  Point at{width_, 0};
  for (const Series& entry : series) {
    colors.push_back(palette.pick(entry.name, entry.color));
    if (entry.name.empty()) continue;
    const std::string name = fitted(entry.name, label_size, width_ - 2 * margin - sample_width);
    const double entry_width = sample_width + text_width(name, label_size);
    if (at.x + entry_width > width_ - margin) at = {margin, take(20).center().y + 2};
    const std::array sample{Point{at.x + 1, at.y}, Point{at.x + sample_width - 6, at.y}};
    stroke(path_data(sample), colors.back(), entry.dashed);
    text({at.x + sample_width, at.y}, name);
    at.x += entry_width + 10;
  }
  return colors;
}

void Canvas::begin_clip(const Box& box) {
  body_ += fmt::format(R"(<svg {} viewBox="{:.1f} {:.1f} {:.1f} {:.1f}">)", placement(box),
                       box.left, box.top, box.width, box.height);
}

Figure Canvas::finish(std::string_view css_class) const {
  const double height = std::ceil(taken_ + margin - 6);
  return {fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="{0}" width="{1}" height="{2}" )"
      R"(viewBox="0 0 {1} {2}" role="img" aria-label="{3}" fill="none" stroke-linecap="round" )"
      R"(stroke-linejoin="round" font-family="system-ui,Segoe UI,Helvetica,Arial,sans-serif">)"
      R"(<rect x=".5" y=".5" width="{4}" height="{5}" rx="10" fill="#fff" stroke="{6}"/>)"
      "\n{7}</svg>\n",
      css_class, width_, height, escaped(title_), width_ - 1, height - 1, hex(rule), body_)};
}

}  // namespace tapegrad::plot
