#pragma once

#include <tapegrad/plot/charts.hpp>

#include "colors.hpp"
#include "polyline.hpp"
#include "text.hpp"

namespace tapegrad::plot {

inline constexpr double margin = 16;
inline constexpr double label_size = 13;

struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
  double right() const { return left + width; }
  double bottom() const { return top + height; }
  Point center() const { return {left + width / 2, top + height / 2}; }
};

struct TextStyle {
  std::string_view anchor = "start";  ///< or "middle" or "end"
  double size = label_size;
  Color color = ink;
  bool bold = false;
  bool halo = false;     ///< outlined in white, to be read on top of lines
  bool upwards = false;  ///< turned a quarter to the left
};

/// The attribute of a dashed path, or nothing.
std::string_view dashes(bool dashed);

/// Throws from `op` unless a figure has room for its labels.
void check_extent(std::string_view op, std::string_view option, int pixels);

/// One figure being drawn. It uses no ids or style sheets, which figures in a page would share.
class Canvas {
 public:
  /// Starts with the title and the subtitle, if any.
  Canvas(double width, std::string_view title, std::string_view subtitle = {});

  double width() const { return width_; }
  /// Sets aside the next `height` pixels between the margins.
  Box take(double height);

  /// `at` is half-way up the letters.
  void text(Point at, std::string_view text, const TextStyle& style = {});
  void rectangle(const Box& box, Color fill, double corner_radius = 0);
  void line(Point from, Point to, Color color, bool dashed = false);
  void stroke(std::string_view path_data, Color color, bool dashed);
  void dot(Point center, double radius, Color fill);
  /// Takes as many rows as the named series need, and returns the colour of each series.
  std::vector<Color> legend(const std::vector<Series>& series, Palette& palette);
  /// Hides what falls outside `box`, until `end_clip`.
  void begin_clip(const Box& box);
  void end_clip() { markup("</svg>"); }
  /// SVG as it stands: any text in it must be `escaped`.
  void markup(std::string_view svg) { body_ += svg; }

  /// The figure on a card that ends below all that was taken.
  Figure finish(std::string_view css_class = "chart") const;

 private:
  void wrapped_text(std::string_view words, const TextStyle& style);

  double width_;
  double taken_ = margin - 4;
  std::string title_;
  std::string body_;
};

}  // namespace tapegrad::plot
