#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/indexing.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cstring>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

using cpu::input;
using cpu::output;

constexpr int64_t random_access_cost = 4;

// The axis of a tensor that an op's indices point into.
class IndexedAxis {
 public:
  IndexedAxis(std::string_view op, const Tensor& x, Axis along, const Tensor& indices)
      : op(op), shape(x.shape()), axis(resolve_axis(op, along, shape)), size(shape[axis]) {
    if (indices.dtype() != DType::i64) fail(op, "indices must be i64, not {}", indices.dtype());
  }

  int64_t checked(int64_t index) const {
    if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(size)) refuse(index);
    return index;
  }

  // `values`, with another entry for this axis.
  Shape with(Shape values, int64_t entry) const {
    values[axis] = entry;
    return values;
  }

  // For ops that take whole entries: the indices, packed and checked.
  Tensor list_of(const Tensor& indices) const {
    if (indices.dim() > 1) fail(op, "indices {} must have one axis", indices.shape());
    Tensor packed = contiguous(indices);
    for (const int64_t index : packed.data<int64_t>()) checked(index);
    return packed;
  }

  // For ops that take single elements.
  void require_within(const Tensor& indices) const {
    bool fits = indices.dim() == shape.size();
    for (int i = 0; fits && i < shape.size(); ++i)
      fits = i == axis || indices.shape()[i] <= shape[i];
    if (!fits) {
      fail(op, "indices {} need as many axes as the input {}, and none longer but axis {}",
           indices.shape(), shape, axis);
    }
  }

  void require_source(const Tensor& x, const Tensor& indices, const Tensor& source) const {
    require_within(indices);
    require_same_dtype(op, x, source);
    if (!std::ranges::equal(indices.shape(), source.shape(), std::less_equal())) {
      fail(op, "indices {} need as many axes as the source {}, and none longer", indices.shape(),
           source.shape());
    }
  }

  std::string_view op;
  const Shape& shape;
  int axis;
  int64_t size;

 private:
  [[noreturn, gnu::noinline]] void refuse(int64_t index) const {
    fail(op, "index {} is out of range for axis {} of {}", index, axis, shape);
  }
};

template <class T>
void add_to(T& total, T value) {
  if constexpr (std::is_same_v<T, int64_t>) {
    total = static_cast<T>(static_cast<uint64_t>(total) + static_cast<uint64_t>(value));
  } else {
    total = static_cast<T>(total + value);
  }
}

// Calls `body(block, first, end)` for the part of each block of `length` within [begin, end).
template <class Body>
void for_each_block(int64_t begin, int64_t end, int64_t length, const Body& body) {
  for (int64_t block = begin / length; block * length < end; ++block) {
    const int64_t start = block * length;
    body(block, std::max<int64_t>(begin - start, 0), std::min(end - start, length));
  }
}

template <class T>
void select_rows(const T* in, AroundAxis around, std::span<const int64_t> rows, T* out) {
  const int64_t count = std::ssize(rows), inner = around.inner;
  const auto select_some = [&](int64_t outer, int64_t first, int64_t end) {
    const T* from = in + outer * around.length * inner;
    T* to = out + outer * count * inner;
    if (inner == 1) {
      for (int64_t i = first; i < end; ++i) to[i] = from[rows[i]];
      return;
    }
    for (int64_t i = first; i < end; ++i)
      std::memcpy(to + i * inner, from + rows[i] * inner, inner * sizeof(T));
  };
  parallel_for(around.outer * count, grain_for(inner + random_access_cost),
               [&](int64_t begin, int64_t end) { for_each_block(begin, end, count, select_some); });
}

// Threads share out the rows of the result, and each picks the additions to its own.
template <class T>
void add_rows(const T* source, AroundAxis around, std::span<const int64_t> rows, T* out) {
  const int64_t count = std::ssize(rows), inner = around.inner;
  const auto add_some = [&](int64_t outer, int64_t first, int64_t end) {
    if (inner == 1) {  // such short rows are never shared out
      for (int64_t i = 0; i < count; ++i)
        add_to(out[outer * around.length + rows[i]], source[outer * count + i]);
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (rows[i] < first || rows[i] >= end) continue;
      const T* __restrict from = source + (outer * count + i) * inner;
      T* __restrict to = out + (outer * around.length + rows[i]) * inner;
      for (int64_t j = 0; j < inner; ++j) add_to(to[j], from[j]);
    }
  };
  constexpr int64_t row_worth_picking = 32;
  const int64_t parts = inner < row_worth_picking ? 1 : std::min<int64_t>(around.length, 64);
  const int64_t part = ceil_div(around.length, parts);
  parallel_for(around.outer * parts, grain_for(count * (inner + random_access_cost) / parts),
               [&](int64_t begin, int64_t end) {
                 for_each_block(begin, end, parts, [&](int64_t outer, int64_t first, int64_t last) {
                   add_some(outer, first * part, last * part);
                 });
               });
}

template <class T>
void gather_elements(const Tensor& x, const IndexedAxis& along, const Tensor& indices, T* out) {
  const StridedLoop<3> loop(indices.shape(), {along.with(x.strides(), 0), indices.strides(),
                                              contiguous_strides(indices.shape())});
  const T* in = input<T>(x);
  const auto* positions = input<int64_t>(indices);
  const int64_t stride = x.strides()[along.axis];
  parallel_for(indices.numel(), grain_for(random_access_cost), [&](int64_t begin, int64_t end) {
    loop.for_each_run(begin, end, [&](const auto& at, int64_t count) {
      const T* from = in + at[0];
      const int64_t* position = positions + at[1];
      T* __restrict to = out + at[2];
      const int64_t step = loop.step(0), index_step = loop.step(1);
      if (step == 0 && index_step == 1 && stride == 1) {
        for (int64_t i = 0; i < count; ++i) to[i] = from[along.checked(position[i])];
        return;
      }
      for (int64_t i = 0; i < count; ++i)
        to[i] = from[i * step + along.checked(position[i * index_step]) * stride];
    });
  });
}

// Only indices in one line along the axis can collide, so threads share out the lines.
// `write(target, value)` gets each element of the source, which is const unless it changes too.
template <class Source, class Write>
void scatter_elements(const Tensor& source, const IndexedAxis& along, const Tensor& indices,
                      const Tensor& result, Write write) {
  using T = std::remove_const_t<Source>;
  const Shape lines = along.with(indices.shape(), 1);
  const StridedLoop<3> loop(lines, {source.strides(), indices.strides(), result.strides()});
  Source* in = output<Source>(source);
  const auto* positions = input<int64_t>(indices);
  T* out = output<T>(result);
  const int64_t length = indices.shape()[along.axis];
  const std::array strides{source.strides()[along.axis], indices.strides()[along.axis],
                           result.strides()[along.axis]};
  const std::array steps{loop.step(0), loop.step(1), loop.step(2)};
  const auto scatter_lines = [&](const auto& at, int64_t count) {
    const auto write_one = [&, at, strides, steps](int64_t line, int64_t i) {
      const int64_t index = along.checked(positions[at[1] + line * steps[1] + i * strides[1]]);
      write(out[at[2] + line * steps[2] + index * strides[2]],
            in[at[0] + line * steps[0] + i * strides[0]]);
    };
    if (strides == std::array<int64_t, 3>{1, 1, 1}) {
      for (int64_t line = 0; line < count; ++line) {
        Source* from = in + at[0] + line * steps[0];
        const int64_t* position = positions + at[1] + line * steps[1];
        T* to = out + at[2] + line * steps[2];
        for (int64_t i = 0; i < length; ++i) write(to[along.checked(position[i])], from[i]);
      }
    } else if (strides[2] == 1) {
      for (int64_t line = 0; line < count; ++line) {
        for (int64_t i = 0; i < length; ++i) write_one(line, i);
      }
    } else {
      for (int64_t i = 0; i < length; ++i) {
        for (int64_t line = 0; line < count; ++line) write_one(line, i);
      }
    }
  };
  parallel_for(lines.numel(), grain_for(random_access_cost * length),
               [&](int64_t begin, int64_t end) { loop.for_each_run(begin, end, scatter_lines); });
}

}  // namespace

Tensor index_select(const Tensor& x, Axis axis, const Tensor& indices) {
  const IndexedAxis along("index_select", x, axis, indices);
  const Tensor rows = along.list_of(indices);
  Tensor result = Tensor::uninitialized(along.with(x.shape(), rows.numel()), x.dtype());
  if (result.numel() == 0) return result;
  const Tensor packed = contiguous(x);
  with_element_type(x.dtype(), [&]<class T>() {
    select_rows(input<T>(packed), {x.shape(), along.axis}, rows.data<int64_t>(), output<T>(result));
  });
  return result;
}

Tensor index_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source) {
  const IndexedAxis along("index_add", x, axis, indices);
  const Tensor rows = along.list_of(indices);
  require_same_dtype(along.op, x, source);
  if (const Shape wanted = along.with(x.shape(), rows.numel()); source.shape() != wanted) {
    fail(along.op, "source {} must be {}, for {} indices into axis {} of {}", source.shape(),
         wanted, rows.numel(), along.axis, x.shape());
  }
  Tensor result = clone(x);
  if (source.numel() == 0) return result;
  const Tensor packed = contiguous(source);
  with_element_type(x.dtype(), [&]<class T>() {
    add_rows(input<T>(packed), {x.shape(), along.axis}, rows.data<int64_t>(), output<T>(result));
  });
  return result;
}

Tensor gather(const Tensor& x, Axis axis, const Tensor& indices) {
  const IndexedAxis along("gather", x, axis, indices);
  along.require_within(indices);
  Tensor result = Tensor::uninitialized(indices.shape(), x.dtype());
  with_element_type(x.dtype(),
                    [&]<class T>() { gather_elements(x, along, indices, output<T>(result)); });
  return result;
}

Tensor scatter_add(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source) {
  const IndexedAxis along("scatter_add", x, axis, indices);
  along.require_source(x, indices, source);
  Tensor result = clone(x);
  with_element_type(x.dtype(), [&]<class T>() {
    scatter_elements<const T>(source, along, indices, result,
                              [](T& total, T value) { add_to(total, value); });
  });
  return result;
}

Tensor scatter(const Tensor& x, Axis axis, const Tensor& indices, const Tensor& source) {
  const IndexedAxis along("scatter", x, axis, indices);
  along.require_source(x, indices, source);
  Tensor result = clone(x);
  with_element_type(x.dtype(), [&]<class T>() {
    scatter_elements<const T>(source, along, indices, result,
                              [](T& target, T value) { target = value; });
  });
  return result;
}

std::vector<Tensor> scatter_swap(const Tensor& x, Axis axis, const Tensor& indices,
                                 const Tensor& source, bool reversed) {
  const IndexedAxis along("scatter", x, axis, indices);
  along.require_source(x, indices, source);
  std::vector<Tensor> results{clone(x), clone(source)};
  const auto in_order = [&](const Tensor& lines) {
    if (!reversed || indices.numel() == 0) return lines;
    const int64_t stride = lines.strides()[along.axis];
    return lines.view(indices.shape(), along.with(lines.strides(), -stride),
                      (indices.shape()[along.axis] - 1) * stride);
  };
  with_floating_type(x.dtype(), [&]<class T>() {
    scatter_elements<T>(in_order(results[1]), along, in_order(indices), results[0],
                        [](T& target, T& value) { std::swap(target, value); });
  });
  return results;
}

}  // namespace tapegrad::kernels
