#include "cpu/index/copy.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cstring>

#include "core/layout.hpp"
#include "cpu/index/copy_row.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

constexpr size_t from = 0, to = 1;  // the operands of a copy's loop

// The source is packed along `axis` and the target along the last one: a stack of transpositions.
void copy_transposing(const StridedLoop<2>& loop, int axis, DType dtype, const std::byte* source,
                      std::byte* target) {
  constexpr int64_t tile = 64;
  const int last = loop.shape.size() - 1;
  const int64_t rows = loop.shape[last], columns = loop.shape[axis];
  const int64_t from_stride = loop.step(from), to_stride = loop.strides[to][axis];
  const int64_t row_tiles = ceil_div(rows, tile);
  const int64_t tiles = row_tiles * ceil_div(columns, tile);
  Shape stack = loop.shape;
  stack[axis] = stack[last] = 1;
  const StridedLoop<2> matrices(stack, loop.strides);

  const int64_t grain = grain_for(2 * std::min(rows, tile) * std::min(columns, tile));
  parallel_for(stack.numel() * tiles, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const auto start = matrices.offsets_at(task / tiles);
      const int64_t row = task % row_tiles * tile, column = task % tiles / row_tiles * tile;
      cpu::transpose_matrix(
          dtype, source + (start[from] + row * from_stride + column) * size_of(dtype), from_stride,
          target + (start[to] + column * to_stride + row) * size_of(dtype), to_stride,
          std::min(tile, rows - row), std::min(tile, columns - column));
    }
  });
}

void copy_elements(const Tensor& source, const Tensor& target, std::byte* out) {
  if (target.numel() == 0) return;
  const auto* in = cpu::input<std::byte>(source);
  const Axes order = memory_order(target);
  const StridedLoop<2> loop(reordered(target.shape(), order),
                            {reordered(broadcast_strides(source, target.shape()), order),
                             reordered(target.strides(), order)});

  if (source.dtype() == target.dtype() && is_floating(source.dtype()) && loop.step(to) == 1 &&
      loop.step(from) > 1) {
    const Strides& strides = loop.strides[from];
    if (const int64_t* packed = std::ranges::find(strides, 1); packed != strides.end()) {
      return copy_transposing(loop, static_cast<int>(packed - strides.begin()), source.dtype(), in,
                              out);
    }
  }

  const cpu::RowCopier copy_rows = cpu::row_copier(source.dtype(), target.dtype());
  const int64_t from_size = size_of(source.dtype()), to_size = size_of(target.dtype());
  parallel_for(target.numel(), grain_for(1), [&](int64_t begin, int64_t end) {
    loop.for_each_block(begin, end, [&](const auto& offsets, int64_t rows, int64_t count) {
      copy_rows({in + offsets[from] * from_size, loop.step(from), loop.row_stride(from)},
                {out + offsets[to] * to_size, loop.step(to), loop.row_stride(to)}, rows, count);
    });
  });
}

Tensor copy_as(const Tensor& x, const Strides& strides, DType dtype) {
  Tensor result = Tensor::uninitialized(x.shape(), strides, dtype);
  cpu::fill_fresh(result, x);
  return result;
}

}  // namespace

Tensor clone(const Tensor& x) { return copy_as(x, contiguous_strides(x.shape()), x.dtype()); }

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return copy_as(x, is_dense(x) ? x.strides() : contiguous_strides(x.shape()), dtype);
}

bool same_bits(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || a.dtype() != b.dtype()) return false;
  const Tensor first = contiguous(a), second = contiguous(b);
  return a.numel() == 0 ||
         std::memcmp(first.address(), second.address(), a.numel() * size_of(a.dtype())) == 0;
}

void copy_into(const Tensor& target, const Tensor& source) {
  if (!broadcasts_to(source.shape(), target.shape())) {
    fail("assign", "source {} does not broadcast to target {}", source.shape(), target.shape());
  }
  for (int axis = 0; axis < target.dim(); ++axis) {
    if (target.strides()[axis] == 0 && target.shape()[axis] > 1) {
      fail("assign", "target {} is expanded, so its elements share memory", target.shape());
    }
  }
  // Through from_blob, two storages can stand for the same bytes.
  const bool may_overlap = source.shares_storage_with(target) ||
                           (source.storage().is_exposed() && target.storage().is_exposed());
  const Tensor apart = may_overlap ? clone(source) : source;
  copy_elements(apart, target, static_cast<std::byte*>(target.mutable_address()));
}

void fill(const Tensor& target, Scalar value) {
  copy_into(target, full({}, value, target.dtype()));
}

}  // namespace tapegrad::kernels

void tapegrad::cpu::fill_fresh(const Tensor& fresh, const Tensor& source) {
  kernels::copy_elements(source, fresh, output<std::byte>(fresh));
}
