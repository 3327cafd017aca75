#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <array>

// How strides arrange elements in memory, and how to walk them.
namespace tapegrad {

inline constexpr int64_t cache_line = 64;  ///< in bytes

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// `values[order[0]], values[order[1]], ...`
Shape reordered(const Shape& values, const Axes& order);
/// The strides that read `x` as if it had the broadcast `shape`.
Strides broadcast_strides(const Tensor& x, const Shape& shape);
/// The axes of `x` from the largest stride to the smallest.
Axes memory_order(const Tensor& x);
/// The strides that pack `shape` without gaps, with its axes nested in `order`.
Strides dense_strides(const Shape& shape, const Axes& order);
/// Whether `x` is some permutation of a row-major tensor.
bool is_dense(const Tensor& x);

/// A tensor seen as [outer, length, inner] around one axis.
struct AroundAxis {
  AroundAxis(const Shape& shape, int axis)
      : outer(shape.subrange(0, axis).numel()),
        length(shape[axis]),
        inner(shape.subrange(axis + 1, shape.size()).numel()) {}
  int64_t outer, length, inner;
};

/// A row-major walk over N operands of one shape, with axes merged wherever all of them allow.
template <size_t N>
struct StridedLoop {
  using Offsets = std::array<int64_t, N>;

  StridedLoop() = default;
  StridedLoop(const Shape& full_shape, const std::array<Strides, N>& full_strides) {
    for (int axis = 0; axis < full_shape.size(); ++axis) {
      const int64_t size = full_shape[axis];
      if (size == 1) continue;
      bool merges = !shape.empty();
      for (size_t n = 0; n < N && merges; ++n) {
        merges = strides[n].back() == full_strides[n][axis] * size;
      }
      if (!merges) add_axis();
      shape.back() *= size;
      for (size_t n = 0; n < N; ++n) strides[n].back() = full_strides[n][axis];
    }
    if (shape.empty()) add_axis();
  }

  /// The stride of operand `n` within a run.
  int64_t step(size_t n) const { return strides[n].back(); }

  /// The stride of operand `n` from one run of a block to the next.
  int64_t row_stride(size_t n) const { return shape.size() > 1 ? strides[n][-2] : 0; }

  /// Where element `position` of the walk lies in each operand.
  Offsets offsets_at(int64_t position) const {
    Shape index = shape;
    return locate(position, index);
  }

  /// Covers elements [begin, end) with calls of `body(offsets, rows, count)`, each for runs of
  /// `count` elements along the last axis that follow each other along the axis before.
  template <class Body>
  void for_each_block(int64_t begin, int64_t end, const Body& body) const {
    if (begin >= end) return;
    Shape index = shape;
    Offsets offsets = locate(begin, index);
    const int last = shape.size() - 1;
    for (int64_t left = end - begin;;) {
      const int64_t count = std::min(shape[last] - index[last], left);
      int64_t rows = last > 0 && count == shape[last] ? shape[last - 1] - index[last - 1] : 1;
      if (rows * count > left) rows = left / count;
      body(offsets, rows, count);
      left -= rows * count;
      if (left == 0) return;
      move_along(last, -index[last], index, offsets);
      int axis = last - 1;
      move_along(axis, rows - 1, index, offsets);
      for (; index[axis] + 1 == shape[axis]; --axis) move_along(axis, -index[axis], index, offsets);
      move_along(axis, 1, index, offsets);
    }
  }

  /// The same with a call of `body(offsets, count)` for each run.
  template <class Body>
  void for_each_run(int64_t begin, int64_t end, const Body& body) const {
    Offsets row_strides;
    for (size_t n = 0; n < N; ++n) row_strides[n] = row_stride(n);
    for_each_block(begin, end, [&](Offsets offsets, int64_t rows, int64_t count) {
      for (int64_t row = 0; row < rows; ++row) {
        body(offsets, count);
        for (size_t n = 0; n < N; ++n) offsets[n] += row_strides[n];
      }
    });
  }

  Shape shape;
  std::array<Strides, N> strides;

 private:
  void add_axis() {
    shape.push_back(1);
    for (Strides& operand : strides) operand.push_back(1);
  }
  void move_along(int axis, int64_t steps, Shape& index, Offsets& offsets) const {
    index.begin()[axis] += steps;  // unchecked, as this is the inner loop of every strided op
    for (size_t n = 0; n < N; ++n) offsets[n] += steps * strides[n].begin()[axis];
  }
  Offsets locate(int64_t position, Shape& index) const {
    Offsets offsets{};
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      index[axis] = 0;
      if (position == 0) continue;
      move_along(axis, position % shape[axis], index, offsets);
      position /= shape[axis];
    }
    return offsets;
  }
};

}  // namespace tapegrad
