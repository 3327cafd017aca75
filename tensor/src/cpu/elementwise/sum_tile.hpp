#pragma once

#include <tapegrad/tensor/dtype.hpp>

#include "cpu/index/rows.hpp"

namespace tapegrad::cpu {

/// Adds packed f32 or f64 rows to the doubles of `sums`, whose step is 0 or 1. It may overwrite
/// the tile.
void sum_tile(DType dtype, void* tile, int64_t rows, int64_t count, Rows<void> sums);

}  // namespace tapegrad::cpu
