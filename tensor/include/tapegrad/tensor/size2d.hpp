#pragma once

#include <tapegrad/tensor/shape.hpp>

namespace tapegrad {

/// A height and a width: `{3, 5}`, or `3` for both.
struct Size2d {
  constexpr Size2d(Integer height, Integer width) : height(height), width(width) {}
  constexpr Size2d(Integer both) : Size2d(both, both) {}
  template <IntegerType T>
  constexpr Size2d(T both) : Size2d(both, both) {}

  int64_t height, width;
};

}  // namespace tapegrad
