#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

constexpr int64_t most_columns = 256;

// Totals are kept in f64, or unsigned so that integers wrap around.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

template <class T>
using Result = std::conditional_t<std::is_floating_point_v<T>, T, int64_t>;

// Runs down `columns` neighbouring columns, whose rows lie `step` apart.
template <class T>
void accumulate(const T* in, Result<T>* out, int64_t length, int64_t step, int64_t columns) {
  if (columns == 1) {
    Total<T> total = 0;
    for (int64_t i = 0; i < length; ++i)
      out[i * step] = static_cast<Result<T>>(total += in[i * step]);
    return;
  }
  Total<T> totals[most_columns];
  std::fill_n(totals, columns, 0);
  for (int64_t i = 0; i < length; ++i) {
    const T* __restrict from = in + i * step;
    Result<T>* __restrict to = out + i * step;
    for (int64_t j = 0; j < columns; ++j) to[j] = static_cast<Result<T>>(totals[j] += from[j]);
  }
}

template <class T>
void accumulate_all(const Tensor& x, const Tensor& result, AroundAxis around, bool reversed) {
  const T* in = cpu::input<T>(x);
  Result<T>* out = cpu::output<Result<T>>(result);
  const int64_t length = around.length, inner = around.inner;
  const int64_t strips = ceil_div(inner, most_columns);
  const int64_t grain = grain_for(4 * length * std::min(inner, most_columns));
  parallel_for(around.outer * strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % strips * most_columns;
      const int64_t start = (task / strips * length + (reversed ? length - 1 : 0)) * inner + column;
      accumulate(in + start, out + start, length, reversed ? -inner : inner,
                 std::min(most_columns, inner - column));
    }
  });
}

}  // namespace

Tensor cumsum(const Tensor& x, Axis axis, bool reversed) {
  const AroundAxis around(x.shape(), resolve_axis("cumsum", axis, x.shape()));
  const Tensor packed = contiguous(x);
  Tensor result = Tensor::uninitialized(x.shape(), promote_types(x.dtype(), DType::i64));
  if (x.numel() == 0) return result;
  with_element_type(x.dtype(),
                    [&]<class T>() { accumulate_all<T>(packed, result, around, reversed); });
  return result;
}

}  // namespace tapegrad::kernels
