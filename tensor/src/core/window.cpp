#include <tapegrad/tensor/kernels/window.hpp>

namespace tapegrad::kernels {
namespace {

// Products of two such numbers, and sums of a few products, fit in 64 bits.
constexpr int64_t largest_setting = 1 << 30;

void require_in_range(std::string_view op, std::string_view name, Size2d setting, int64_t least) {
  for (const int64_t value : {setting.height, setting.width}) {
    if (value < least || value > largest_setting)
      fail(op, "{} must be between {} and 2^30, not {}", name, least, value);
  }
}

int64_t count_windows(std::string_view op, const WindowAxis& axis, int64_t input, bool ceil_mode) {
  const int64_t slack =
      input + 2 * axis.padding - axis.extent() + (ceil_mode ? axis.stride - 1 : 0);
  if (slack < 0) {
    fail(op, "a window that spans {} does not fit in an input of size {} with padding {}",
         axis.extent(), input, axis.padding);
  }
  const int64_t last = slack / axis.stride;
  return ceil_mode && axis.source(last, 0) >= input ? last : last + 1;
}

}  // namespace

Window::Window(std::string_view op, Size2d size, Size2d stride, Size2d padding, Size2d dilation)
    : rows{size.height, stride.height, padding.height, dilation.height},
      columns{size.width, stride.width, padding.width, dilation.width} {
  require_in_range(op, "the kernel size", size, 1);
  require_in_range(op, "stride", stride, 1);
  require_in_range(op, "padding", padding, 0);
  require_in_range(op, "dilation", dilation, 1);
}

Size2d Window::output_size(std::string_view op, Size2d input, bool ceil_mode) const {
  return {count_windows(op, rows, input.height, ceil_mode),
          count_windows(op, columns, input.width, ceil_mode)};
}

}  // namespace tapegrad::kernels
