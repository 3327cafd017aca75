#include <cmath>

#include "canvas.hpp"

namespace tapegrad::plot {
namespace {

constexpr double shown_side = 84;

void check_image(const Tensor& image) {
  const bool has_channels = image.dim() == 3 && (image.size(0) == 1 || image.size(0) == 3);
  if ((image.dim() != 2 && !has_channels) || image.numel() == 0 ||
      std::max(image.size(-1), image.size(-2)) > max_picture_side) {
    fail("picture", "the image is {}; it must be [H, W], [1, H, W] or [3, H, W], 1 to {} a side",
         to_string(image.shape()), max_picture_side);
  }
}

/// The colour of each pixel, in row-major order.
std::vector<uint32_t> pixel_colors(const Tensor& image) {
  const std::vector<double> values = image.to_vector<double>();
  const double scale = image.dtype() == DType::u8 ? 1 : 255;
  std::vector<uint32_t> colors(image.size(-2) * image.size(-1));
  for (size_t i = 0; i < 3 * colors.size(); ++i) {
    const double level = values[i % values.size()] * scale;  // one channel serves as all three
    uint32_t& color = colors[i % colors.size()];
    color = color << 8 | (level > 0 ? std::lround(std::min(level, 255.0)) : 0);
  }
  return colors;
}

/// For each colour, path data with a level stroke through each run of its pixels.
std::map<uint32_t, std::string> runs_by_color(const std::vector<uint32_t>& colors, size_t width) {
  std::map<uint32_t, std::string> runs;
  for (size_t first = 0, end = 1; first < colors.size(); ++end) {
    if (end % width != 0 && colors[end] == colors[first]) continue;
    runs[colors[first]] += fmt::format("M{} {}h{}", first % width, first / width, end - first);
    first = end;
  }
  return runs;
}

}  // namespace

Figure picture(const Tensor& image, std::string_view caption, std::string_view detail) {
  check_image(image);
  Canvas canvas(shown_side + 2 * margin, "");
  canvas.markup(fmt::format("<title>{}</title>", escaped(caption)));
  const Box box = canvas.take(shown_side + 4);
  canvas.markup(
      fmt::format(R"(<svg x="{0}" y="{1}" width="{2}" height="{2}" viewBox="0 -.5 {3} {4}" )"
                  R"(shape-rendering="crispEdges" stroke-linecap="butt">)",
                  box.left, box.top + 2, shown_side, image.size(-1), image.size(-2)));
  for (const auto& [rgb, runs] : runs_by_color(pixel_colors(image), image.size(-1))) {
    canvas.markup(fmt::format(R"(<path d="{}" stroke="{}"/>)", runs, hex(Color{rgb})));
  }
  canvas.markup("</svg>");
  const auto add_text = [&](std::string_view text, Color color) {
    for (const std::string& line : wrapped(text, label_size, canvas.width() - 8)) {
      canvas.text(canvas.take(18).center(), line, {.anchor = "middle", .color = color});
    }
  };
  add_text(caption, ink);
  add_text(detail, muted_ink);
  return canvas.finish("picture");
}

}  // namespace tapegrad::plot
