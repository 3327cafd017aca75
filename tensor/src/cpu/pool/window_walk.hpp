#pragma once

#include <span>
#include <vector>

#include "cpu/conv/images.hpp"

namespace tapegrad::cpu {

/// A tap of a window that falls inside the image.
template <class T>
struct Tap {
  int64_t offset;  ///< from the window's origin
  int64_t number;  ///< in row-major order within the window
  T label;         ///< the same, for comparing in vectors
};

/// Neighbouring windows that have the same taps.
template <class T>
struct Windows {
  /// A tap's pixel starts `origin(column) + tap.offset` elements into the image.
  int64_t origin(int64_t column) const { return first_origin + column * step; }

  Range columns;
  std::span<const Tap<T>> taps;
  int64_t first_origin, step;
};

/// Slides a window over packed channels-last images and leaves out the taps that fall on padding,
/// so that kernels need no test for borders. Each thread makes its own.
template <class T>
class WindowWalk {
 public:
  WindowWalk(const Window& window, int64_t channels, int64_t input_width, int64_t output_width)
      : window_(window), channels_(channels), input_width_(input_width) {
    const WindowAxis& axis = window.columns;
    for (int64_t column = 0; column < output_width; ++column) {
      const Range taps =
          steps_within({0, input_width}, axis.source(column, 0), axis.dilation, axis.size);
      if (runs_.empty() || runs_.back().taps != taps) runs_.push_back({{column, column}, taps});
      ++runs_.back().columns.end;
    }
  }

  /// Calls `body(windows)` for all of output `row`, with the taps that fall on `input_rows`.
  template <class Body>
  void along_row(int64_t row, Range input_rows, const Body& body) {
    const WindowAxis &rows = window_.rows, &columns = window_.columns;
    const int64_t top = rows.source(row, 0);
    const Range down = steps_within(input_rows, top, rows.dilation, rows.size);
    for (const ColumnRun& run : runs_) {
      body(Windows<T>{run.columns, list_taps(down, run.taps),
                      (top * input_width_ - columns.padding) * channels_,
                      columns.stride * channels_});
    }
  }

 private:
  struct ColumnRun {
    Range columns, taps;
  };

  const std::vector<Tap<T>>& list_taps(Range down, Range across) {
    if (down == listed_down_ && across == listed_across_) return taps_;
    listed_down_ = down;
    listed_across_ = across;
    taps_.clear();
    for (int64_t i = down.begin; i < down.end; ++i) {
      for (int64_t j = across.begin; j < across.end; ++j) {
        const int64_t pixel =
            i * window_.rows.dilation * input_width_ + j * window_.columns.dilation;
        const int64_t number = i * window_.columns.size + j;
        taps_.push_back({pixel * channels_, number, static_cast<T>(number)});
      }
    }
    return taps_;
  }

  Window window_;
  int64_t channels_, input_width_;
  std::vector<ColumnRun> runs_;
  Range listed_down_{}, listed_across_{};
  std::vector<Tap<T>> taps_;
};

}  // namespace tapegrad::cpu
