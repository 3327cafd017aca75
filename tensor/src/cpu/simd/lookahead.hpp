#pragma once

#include <algorithm>

#include "core/layout.hpp"
#include "cpu/gemm/gemm.hpp"

namespace tapegrad::cpu {

/// Asks for the line that holds `address` to be brought into the level-2 cache.
inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Brings a matrix into the cache a few lines at a time, behind the arithmetic of other work.
class Lookahead {
 public:
  /// One that fetches nothing.
  Lookahead() = default;

  /// One that is done after `steps` steps, if memory can keep that pace.
  template <class T>
  Lookahead(Matrix<const T> m, int64_t steps) {
    if (m.column_stride != 1) m = m.transposed();
    if (m.column_stride != 1 || m.columns == 0) return;
    row_ = reinterpret_cast<const char*>(m.data);
    row_bytes_ = m.columns * int64_t{sizeof(T)};
    stride_ = m.row_stride * int64_t{sizeof(T)};
    rows_left_ = m.rows;
    const int64_t lines = m.rows * ceil_div(row_bytes_, cache_line);
    pace_ = std::min<int64_t>(ceil_div(lines, std::max<int64_t>(steps, 1)), 32);
  }

  bool is_done() const { return rows_left_ == 0; }

  void step() {
    for (int64_t i = 0; i < pace_ && !is_done(); ++i) {
      prefetch(row_ + offset_);
      offset_ += cache_line;
      if (offset_ < row_bytes_) continue;
      offset_ = 0;
      if (--rows_left_ > 0) row_ += stride_;
    }
  }

 private:
  const char* row_ = nullptr;
  int64_t offset_ = 0, row_bytes_ = 0, stride_ = 0, rows_left_ = 0, pace_ = 0;
};

}  // namespace tapegrad::cpu
