#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Every string given to a plot is shown as text, and never read as markup.
namespace tapegrad::plot {

/// A finished plot on its own white card: a file as it stands, or part of a `Page`.
struct Figure {
  std::string svg{};
  void save(const std::filesystem::path& path) const;
};

struct Color {
  uint32_t rgb = 0;  ///< such as 0x2563eb
};

/// The colour that lines, bars and table rows called "Adam", "sgd" and so on have in every plot.
std::optional<Color> optimizer_color(std::string_view name);

/// A number for people: three significant digits below a thousand, and `12,345` above.
std::string format_number(double value);

struct Series {
  std::string name{};
  std::vector<double> x{};  ///< if empty, 1, 2, 3...
  std::vector<double> y{};
  std::optional<Color> color{};  ///< by default that of the optimizer `name`, or the next free one
  bool dashed = false;
};

struct AxisOptions {
  bool log = false;
  bool percent = false;         ///< writes 0.5 as 50%
  std::optional<double> min{};  ///< by default the ends follow the data
  std::optional<double> max{};
};

/// A labelled level across a chart, such as a target.
struct Guide {
  std::string label{};
  double y = 0;
};

struct LineChartOptions {
  std::string title{};
  std::string subtitle{};
  std::string x_label{};
  std::string y_label{};
  AxisOptions x{};
  AxisOptions y{};
  std::vector<Guide> guides{};
  int width = 440;
  int height = 250;  ///< of the axes; title and legend add to it
};

/// NaN, infinity, and zero or less on a log axis leave a gap. A long series is thinned to a few
/// thousand points that keep its peaks.
Figure line_chart(const std::vector<Series>& series, const LineChartOptions& options = {});

struct Bar {
  std::string name{};  ///< bars of one name have one colour
  double value = 0;    ///< not negative; NaN reads "n/a"
  std::optional<Color> color{};
};

struct BarGroup {
  std::string label{};
  std::vector<Bar> bars{};
  std::string unit{};  ///< follows each value, such as " ms"
};

struct BarChartOptions {
  std::string title{};
  std::string subtitle{};
  bool shared_scale = true;  ///< if false, the longest bar of each group fills the width
  int width = 440;
};

/// Horizontal bars that start at zero, each between its name and its value.
Figure bar_chart(const std::vector<BarGroup>& groups, const BarChartOptions& options = {});

inline constexpr int64_t max_classes = 100;

struct ConfusionOptions {
  std::string title{};
  std::vector<std::string> classes{};  ///< if empty, 0, 1, 2...
};

/// `counts` is [C, C]: a row for each true class, a column for each predicted one.
Figure confusion_matrix(const Tensor& counts, const ConfusionOptions& options = {});

inline constexpr int64_t max_picture_side = 128;

/// A thumbnail of [H, W], [1, H, W] or [3, H, W] pixels: 0 to 255 if u8, and otherwise 0 to 1.
Figure picture(const Tensor& image, std::string_view caption = {}, std::string_view detail = {});

}  // namespace tapegrad::plot
