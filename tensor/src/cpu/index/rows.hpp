#pragma once

#include <cstdint>

namespace tapegrad::cpu {

/// Where rows of elements lie. `Void` is void or const void, and distances are in elements.
template <class Void>
struct Rows {
  template <class T>
  T* at(int64_t row) const {
    return static_cast<T*>(first) + row * row_stride;
  }

  Void* first;
  int64_t step;  ///< within a row
  int64_t row_stride = 0;
};

}  // namespace tapegrad::cpu
