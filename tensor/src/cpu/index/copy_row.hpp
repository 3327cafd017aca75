#pragma once

#include <tapegrad/tensor/dtype.hpp>

#include "cpu/index/rows.hpp"

namespace tapegrad::cpu {

/// Copies and converts `rows` rows of `count` elements. The distances of `from` may be 0.
using RowCopier = void (*)(Rows<const void> from, Rows<void> to, int64_t rows, int64_t count);

RowCopier row_copier(DType from, DType to);

/// to[column][row] = from[row][column], for f32 or f64. Strides are between rows.
void transpose_matrix(DType dtype, const void* from, int64_t from_stride, void* to,
                      int64_t to_stride, int64_t rows, int64_t columns);

}  // namespace tapegrad::cpu
