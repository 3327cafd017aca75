#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cmath>

#include "core/layout.hpp"
#include "cpu/reduce/reduce_block.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

constexpr int64_t longest_row = 8192;
constexpr int64_t longest_column = 256;
constexpr int64_t most_columns = 1024;

using cpu::is_extreme;

std::string_view name(Reducer reducer) {
  if (reducer == Reducer::product) return "prod";
  return !is_extreme(reducer) ? "sum" : reducer == Reducer::min ? "min" : "max";
}
// What combines partial results.
Reducer merger(Reducer reducer) {
  return reducer == Reducer::sum_of_squares ? Reducer::sum : reducer;
}

// Packed [outer, length, inner] to packed [outer, inner]. A long axis is cut into pieces whose
// results are reduced in turn: that bounds rounding errors, and the cuts ignore the thread count.
Tensor reduce_middle(Reducer reducer, const Tensor& x, int64_t outer, int64_t length,
                     int64_t inner) {
  const int64_t piece = inner == 1 ? longest_row : longest_column;
  const int64_t pieces = ceil_div(length, piece);
  Tensor result =
      Tensor::uninitialized({outer, pieces, inner}, cpu::reduced_type(reducer, x.dtype()));
  const cpu::BlockReducer reduce_block = cpu::block_reducer(reducer, x.dtype());
  const auto* in = cpu::input<std::byte>(x);
  auto* out = cpu::output<std::byte>(result);
  const int64_t size = size_of(x.dtype()), out_size = size_of(result.dtype());

  if (inner == 1 && pieces == 1) {
    parallel_for(outer, grain_for(length + 16), [&](int64_t begin, int64_t end) {
      reduce_block(in + begin * length * size, out + begin * out_size, end - begin, length, 1);
    });
    return result;
  }
  const int64_t strips = ceil_div(inner, most_columns);
  const int64_t grain = grain_for(std::min(length, piece) * std::min(inner, most_columns));
  parallel_for(outer * pieces * strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t result_row = task / strips, column = task % strips * most_columns;
      const int64_t start = result_row % pieces * piece;
      reduce_block(in + ((result_row / pieces * length + start) * inner + column) * size,
                   out + (result_row * inner + column) * out_size,
                   std::min(most_columns, inner - column), std::min(piece, length - start), inner);
    }
  });
  return pieces == 1 ? result : reduce_middle(merger(reducer), result, outer, pieces, inner);
}

// Takes the axes in memory order, innermost first, and neighbouring ones together.
Tensor reduce_dense(Reducer reducer, Tensor x, const Axes& axes, const Shape& result_shape) {
  const Axes order = memory_order(x);
  const Shape shape = reordered(x.shape(), order);
  int64_t inner = 1;
  bool reduced = false;
  for (int i = shape.size() - 1; i >= 0 || !reduced;) {
    for (; i >= 0 && !axes.contains(order[i]); --i) inner *= shape[i];
    int64_t length = 1;
    for (; i >= 0 && (axes.contains(order[i]) || shape[i] == 1); --i) length *= shape[i];
    if (length == 1 && (reduced || i >= 0)) continue;
    x = reduce_middle(reduced ? merger(reducer) : reducer, x, x.numel() / (length * inner), length,
                      inner);
    reduced = true;
  }
  return x.view(result_shape, dense_strides(result_shape, order));
}

void require_elements(Reducer reducer, const Tensor& x, int64_t axis) {
  if (is_extreme(reducer) && x.shape()[axis] == 0) {
    fail(name(reducer), "axis {} of {} is empty", axis, x.shape());
  }
}

// Packs `x` first. An expanded axis repeats one entry, so only that one is kept.
Tensor reduce_scattered(Reducer reducer, const Tensor& x, const Axes& axes, const Shape& shape) {
  if (reducer == Reducer::product) return reduce(reducer, contiguous(x), axes);
  Shape distinct = x.shape();
  int64_t repeats = 1;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (x.strides()[axis] != 0) continue;
    if (axes.contains(axis)) repeats *= distinct[axis];
    distinct[axis] = 1;
  }
  Tensor result = reduce(reducer, contiguous(x.view(distinct, x.strides())), axes);
  if (!is_extreme(reducer) && repeats != 1) {
    result = map(Binary::mul, result, full({}, repeats, result.dtype()));
  }
  return contiguous(expand(result, shape));
}

template <class T>
bool is_the_extreme(T value, T extreme) {
  if constexpr (std::is_floating_point_v<T>) return (value == extreme) | std::isnan(value);
  return value == extreme;
}

template <class T>
int64_t position_of(T extreme, const T* row, int64_t length) {
  constexpr int64_t block = 32;  // a block is searched without branches, so in vectors
  int64_t position = 0;
  for (; position + block < length; position += block) {
    int found = 0;
    for (int64_t i = 0; i < block; ++i) found |= is_the_extreme(row[position + i], extreme);
    if (found != 0) break;
  }
  while (!is_the_extreme(row[position], extreme)) ++position;
  return position;
}

// Goes up `count` neighbouring columns, so that the first match in each is kept last. Positions
// are as narrow as they can be, which lets the loop run in vectors.
template <class Position, class T>
void positions_of(const T* extremes, const T* rows, AroundAxis around, int64_t count,
                  int64_t* out) {
  Position found[most_columns];
  std::fill_n(found, count, 0);
  for (auto row = static_cast<Position>(around.length); row-- > 0;) {
    const T* values = rows + row * around.inner;
    for (int64_t i = 0; i < count; ++i) {
      const Position matches = -Position{is_the_extreme(values[i], extremes[i])};
      found[i] = (row & matches) | (found[i] & ~matches);
    }
  }
  std::copy_n(found, count, out);
}

}  // namespace

Tensor reduce(Reducer reducer, const Tensor& x, const Axes& given_axes) {
  const Axes axes = resolve_axes(name(reducer), given_axes, x.shape());
  Shape shape = x.shape();
  for (const int64_t axis : axes) {
    require_elements(reducer, x, axis);
    shape[axis] = 1;
  }
  if (x.numel() == 0)
    return full(shape, reducer == Reducer::product, cpu::reduced_type(reducer, x.dtype()));
  if (!is_dense(x)) return reduce_scattered(reducer, x, axes, shape);
  return reduce_dense(reducer, x, axes, shape);
}

Tensor arg_reduce(Reducer reducer, const Tensor& x, Axis along) {
  const int axis = resolve_axis(reducer == Reducer::min ? "argmin" : "argmax", along, x.shape());
  const Tensor values = contiguous(x);
  const Tensor extremes = reduce(reducer, values, axis);
  Tensor positions = Tensor::uninitialized(extremes.shape(), DType::i64);
  const AroundAxis around(x.shape(), axis);
  with_element_type(x.dtype(), [&]<class T>() {
    const T* in = cpu::input<T>(values);
    const T* wanted = cpu::input<T>(extremes);
    auto* out = cpu::output<int64_t>(positions);
    parallel_for(positions.numel(), grain_for(4 * around.length), [&](int64_t begin, int64_t end) {
      const int64_t length = around.length, inner = around.inner;
      if (inner == 1) {
        for (int64_t i = begin; i < end; ++i)
          out[i] = position_of(wanted[i], in + i * length, length);
        return;
      }
      for (int64_t i = begin; i < end;) {
        const int64_t count = std::min({inner - i % inner, end - i, most_columns});
        const auto search =
            length <= INT32_MAX ? positions_of<int32_t, T> : positions_of<int64_t, T>;
        search(wanted + i, in + i / inner * length * inner + i % inner, around, count, out + i);
        i += count;
      }
    });
  });
  return positions;
}

}  // namespace tapegrad::kernels
