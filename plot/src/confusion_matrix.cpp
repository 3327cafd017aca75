#include <cmath>

#include "canvas.hpp"

namespace tapegrad::plot {
namespace {

constexpr std::string_view op = "confusion_matrix";
constexpr double name_size = 12;
constexpr double axis_label_room = 22;

std::vector<std::string> class_names(const Tensor& counts, const ConfusionOptions& options) {
  if (counts.dim() != 2 || counts.size(0) != counts.size(1) || counts.numel() == 0 ||
      counts.size(0) > max_classes) {
    fail(op, "counts are {}; they must be [C, C], for 1 to {} classes", to_string(counts.shape()),
         max_classes);
  }
  if (!options.classes.empty() && std::ssize(options.classes) != counts.size(0)) {
    fail(op, "{} names for {} classes", options.classes.size(), counts.size(0));
  }
  std::vector<std::string> names;
  for (int64_t i = 0; i < counts.size(0); ++i) {
    names.push_back(options.classes.empty() ? std::to_string(i)
                                            : fitted(options.classes[i], name_size, 90));
  }
  return names;
}

/// Right and wrong answers are shaded on scales of their own, or the few wrong ones would not show.
void draw_cells(Canvas& canvas, const Box& grid, const std::vector<int64_t>& counts,
                size_t classes) {
  const auto is_right = [classes](size_t i) { return i / classes == i % classes; };
  std::array<int64_t, 2> largest{1, 1};
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] < 0) fail(op, "a count is {}; counts cannot be negative", counts[i]);
    largest[is_right(i)] = std::max(largest[is_right(i)], counts[i]);
  }
  const double side = grid.width / static_cast<double>(classes);
  for (size_t i = 0; i < counts.size(); ++i) {
    const size_t row = i / classes;
    const Box cell{grid.left + static_cast<double>(i % classes) * side,
                   grid.top + static_cast<double>(row) * side, side - 2, side - 2};
    if (counts[i] == 0) {
      canvas.rectangle(cell, Color{0xf6f8fb}, 3);
      continue;
    }
    const double share = static_cast<double>(counts[i]) / static_cast<double>(largest[is_right(i)]);
    const Color full = is_right(i) ? Color{0x0b7285} : Color{0xf9803c};
    canvas.rectangle(cell, blend(white, full, 0.1 + 0.9 * share), 3);
    const std::string count = std::to_string(counts[i]);
    canvas.text(cell.center(), count,
                {.anchor = "middle",
                 .size = std::min(name_size, (cell.width - 3) / text_width(count, 1)),
                 .color = is_right(i) && share > 0.65 ? white : ink});
  }
}

}  // namespace

Figure confusion_matrix(const Tensor& counts, const ConfusionOptions& options) {
  const std::vector<std::string> names = class_names(counts, options);
  const auto classes = static_cast<double>(names.size());
  double name_width = 0;
  for (const std::string& name : names) {
    name_width = std::max(name_width, text_width(name, name_size));
  }
  const double indent = axis_label_room + name_width + 8;
  const double side = std::clamp((440 - 2 * margin - indent) / classes, 24.0, 64.0);
  const bool upwards = name_width > side - 4;

  Canvas canvas(std::max(440.0, std::ceil(2 * margin + indent + side * classes)), options.title);
  const Box heading = canvas.take(axis_label_room + (upwards ? name_width + 8 : 18));
  const Box grid{heading.left + indent, heading.bottom(), side * classes, side * classes};
  canvas.take(grid.height + 4);
  canvas.text({grid.center().x, heading.top + 12}, "predicted",
              {.anchor = "middle", .color = muted_ink});
  canvas.text({margin + 5, grid.center().y}, "true",
              {.anchor = "middle", .color = muted_ink, .upwards = true});
  for (size_t i = 0; i < names.size(); ++i) {
    const double offset = (static_cast<double>(i) + 0.5) * side - 1;
    canvas.text({grid.left - 8, grid.top + offset}, names[i], {.anchor = "end", .size = name_size});
    canvas.text({grid.left + offset, grid.top - (upwards ? 6 : 10)}, names[i],
                {.anchor = upwards ? "start" : "middle", .size = name_size, .upwards = upwards});
  }
  draw_cells(canvas, grid, counts.to_vector<int64_t>(), names.size());
  return canvas.finish();
}

}  // namespace tapegrad::plot
