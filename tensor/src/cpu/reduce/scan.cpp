#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/print.hpp>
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

// `columns` neighbouring lines of `length` elements, which begin at `start` and lie `step` apart.
struct Strip {
  int64_t start, step, length, columns;
};

// Stores the running totals of each line, where `next(total, offset)` takes in one more element.
template <class T, class Next>
void scan_strip(Strip strip, Total<T> identity, Next next, Result<T>* __restrict out) {
  int64_t at = strip.start;
  if (strip.columns == 1) {
    Total<T> total = identity;
    for (int64_t i = 0; i < strip.length; ++i, at += strip.step)
      out[at] = static_cast<Result<T>>(next(total, at));
    return;
  }
  Total<T> totals[most_columns];
  std::fill_n(totals, strip.columns, identity);
  for (int64_t i = 0; i < strip.length; ++i, at += strip.step) {
    for (int64_t j = 0; j < strip.columns; ++j)
      out[at + j] = static_cast<Result<T>>(next(totals[j], at + j));
  }
}

template <class T, class Next>
Tensor scan(const Shape& shape, int axis, bool reversed, Total<T> identity, const Next& next) {
  Tensor result = Tensor::uninitialized(shape, dtype_of<Result<T>>());
  if (result.numel() == 0) return result;
  Result<T>* out = cpu::output<Result<T>>(result);
  const AroundAxis around(shape, axis);
  const int64_t length = around.length, inner = around.inner;
  const int64_t strips = ceil_div(inner, most_columns);
  const int64_t grain = grain_for(4 * length * std::min(inner, most_columns));
  parallel_for(around.outer * strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % strips * most_columns;
      const int64_t start = (task / strips * length + (reversed ? length - 1 : 0)) * inner + column;
      scan_strip<T>(
          {start, reversed ? -inner : inner, length, std::min(most_columns, inner - column)},
          identity, next, out);
    }
  });
  return result;
}

double carried(double h, double factor) { return h == 0 ? 0 : h * factor; }

}  // namespace

Tensor cumsum(const Tensor& x, Axis along, bool reversed) {
  const int axis = resolve_axis("cumsum", along, x.shape());
  const Tensor packed = contiguous(x);
  return with_element_type(x.dtype(), [&]<class T>() {
    const T* in = cpu::input<T>(packed);
    return scan<T>(x.shape(), axis, reversed, 0,
                   [in](Total<T>& total, int64_t at) { return total += in[at]; });
  });
}

Tensor cumprod(const Tensor& x, Axis along) {
  const int axis = resolve_axis("cumprod", along, x.shape());
  const Tensor packed = contiguous(x);
  return with_element_type(x.dtype(), [&]<class T>() {
    const T* in = cpu::input<T>(packed);
    return scan<T>(x.shape(), axis, false, 1,
                   [in](Total<T>& total, int64_t at) { return total *= in[at]; });
  });
}

Tensor linear_recurrence(const Tensor& factors, const Tensor& x, Axis along, bool reversed) {
  constexpr std::string_view op = "linear_recurrence";
  const int axis = resolve_axis(op, along, x.shape());
  require_same_dtype(op, factors, x);
  if (factors.shape() != x.shape())
    fail(op, "factors {} must have the shape of the input {}", factors.shape(), x.shape());
  const Tensor packed = contiguous(x), packed_factors = contiguous(factors);
  return with_floating_type(x.dtype(), [&]<class T>() {
    const T *in = cpu::input<T>(packed), *by = cpu::input<T>(packed_factors);
    if (!reversed) {
      return scan<T>(x.shape(), axis, false, 0,
                     [in, by](double& h, int64_t at) { return h = in[at] + carried(h, by[at]); });
    }
    return scan<T>(x.shape(), axis, true, 0, [in, by](double& carry, int64_t at) {
      const double h = in[at] + carry;
      carry = carried(h, by[at]);
      return h;
    });
  });
}

}  // namespace tapegrad::kernels
