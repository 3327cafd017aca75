#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/squares.hpp>

#include <cmath>

#include "cpu/reduce/conditioning.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

struct PlainSquares {
  PlainSquares(const Tensor& x, const Axes& axes, bool centers) {
    for (const int64_t axis : axes) count *= x.size(axis);
    if (centers) mean = map(Binary::div, reduce(Reducer::sum, x, axes), full({}, count, x.dtype()));
    sum = reduce(Reducer::sum_of_squares, centers ? map(Binary::sub, x, mean) : x, axes);
  }

  template <class T>
  bool is_accurate() const {
    const Tensor packed_sum = contiguous(sum),
                 packed_mean = mean.defined() ? contiguous(mean) : mean;
    const T *sums = cpu::input<T>(packed_sum),
            *means = mean.defined() ? cpu::input<T>(packed_mean) : nullptr;
    const T share = 1 / static_cast<T>(count);
    for (int64_t i = sum.numel(); i-- > 0;) {
      if (!cpu::is_in_safe_range<T>(sums[i])) return false;
      if (means != nullptr && !cpu::is_near_origin(means[i], sums[i] * share)) return false;
    }
    return true;
  }

  int64_t count = 1;
  Tensor mean, sum;
};

}  // namespace

Rescaling rescaling(const Tensor& x, const Axes& axes, bool centers, double least_unit) {
  const auto number = [&](double value) { return full({}, value, x.dtype()); };
  if (x.numel() == 0) return {number(0), number(1)};
  const Tensor low = reduce(Reducer::min, x, axes), high = reduce(Reducer::max, x, axes);
  // Subtracting the point of [low, high] nearest to 0 cannot overflow, and makes equal values 0.
  const Tensor origin =
      centers ? map(Binary::minimum, map(Binary::maximum, low, number(0)), high) : number(0);
  const Tensor spread =
      map(Binary::maximum, map(Binary::sub, high, origin), map(Binary::sub, origin, low));
  const Tensor unit = map(Binary::maximum, spread, number(least_unit));
  const Tensor is_usable = map(Comparison::both, map(Comparison::less, number(0), unit),
                               map(Comparison::less, unit, number(HUGE_VAL)));
  return {origin, where(is_usable, unit, number(1))};
}

SumOfSquares sum_of_squares(const Tensor& x, const Axes& axes, bool centers) {
  const PlainSquares plain(x, axes, centers);
  if (with_floating_type(x.dtype(), [&]<class T>() { return plain.is_accurate<T>(); }))
    return {plain.sum, {}};
  const Rescaling scale = rescaling(x, axes, centers);
  const Tensor rescaled = map(Binary::div, map(Binary::sub, x, scale.origin), scale.unit);
  return {PlainSquares(rescaled, axes, centers).sum, scale};
}

}  // namespace tapegrad::kernels
