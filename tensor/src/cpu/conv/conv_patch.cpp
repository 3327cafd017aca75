#include "cpu/conv/conv_patch.hpp"

#include <numeric>

namespace tapegrad::cpu {
namespace {

// A patch should stay in the level-2 cache, beside the weights that multiply it.
Size2d choose_block(const Correlation& c, int64_t channels) {
  constexpr int64_t patch_elements = 64 << 10, least_pixels = 64, most_pixels = 1024;
  constexpr int64_t most_columns = 112;  // leaves room for rows, which share their inputs
  const auto inputs_per_output = [](const WindowAxis& axis) {
    return std::clamp<int64_t>(axis.size, 1, axis.stride);
  };
  const int64_t per_pixel =
      channels * inputs_per_output(c.window.rows) * inputs_per_output(c.window.columns);
  const int64_t pixels = std::clamp(patch_elements / per_pixel, least_pixels, most_pixels);
  const Size2d y = kernels::image_size(c.y);
  const int64_t width =
      even_piece(y.width, std::min(pixels, std::max(most_columns, pixels / y.height)));
  return {even_piece(y.height, pixels / width), width};
}

}  // namespace

PatchAxis::PatchAxis(const WindowAxis& window, int64_t outputs) : window(window), outputs(outputs) {
  const int64_t common = std::gcd(window.stride, window.dilation);
  const int64_t taps = std::max<int64_t>(window.size, 1);
  spacing = window.dilation / common;
  runs = spacing > outputs ? taps : std::min(taps, window.stride / common);
  run_length = outputs + (taps - 1) / runs * spacing;
}

PatchPlan::PatchPlan(const Correlation& c, int64_t channels)
    : PatchPlan(c, channels, choose_block(c, channels)) {}

PatchPlan::PatchPlan(const Correlation& c, int64_t channels, Size2d block)
    : rows(c.window.rows, block.height),
      columns(c.window.columns, block.width),
      // An odd number of cache lines keeps the planes from competing for the same cache sets.
      plane_stride(round_up(rows.length() * columns.length(), 16) | 16),
      y_shape_(c.y.shape()),
      blocks_down_(ceil_div(y_shape_[2], block.height)),
      blocks_across_(ceil_div(y_shape_[3], block.width)) {
  const int64_t taps = c.window.taps(), width = c.window.columns.size;
  tap_offsets.resize(channels * taps + 1);
  for (int64_t tap = 0; tap < taps; ++tap) {
    tap_offsets[tap] =
        rows.tap_offset(tap / width) * columns.length() + columns.tap_offset(tap % width);
  }
  for (int64_t i = taps; i <= channels * taps; ++i)
    tap_offsets[i] = tap_offsets[i - taps] + plane_stride;
}

PixelBlock PatchPlan::block(int64_t number) const {
  const int64_t row = number / blocks_across_ % blocks_down_ * rows.outputs;
  const int64_t column = number % blocks_across_ * columns.outputs;
  return {number / (blocks_across_ * blocks_down_), row, column,
          std::min(rows.outputs, y_shape_[2] - row),
          std::min(columns.outputs, y_shape_[3] - column)};
}

}  // namespace tapegrad::cpu
