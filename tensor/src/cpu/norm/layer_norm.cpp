#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/layer_norm.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cmath>

#include "core/layout.hpp"
#include "cpu/reduce/conditioning.hpp"
#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/norm/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::RowNorm;

template <class T>
struct NormRows {
  explicit NormRows(const RowNorm& norm)
      : x(input<T>(norm.x)),
        weight(input<T>(norm.weight)),
        width(norm.x.shape()[1]),
        share(1 / static_cast<T>(width)),
        eps(norm.eps),
        centers(norm.centers) {}

  const T *x, *weight;
  int64_t width;
  T share;  // of one element in a mean
  double eps;
  bool centers;
};

template <class T>
HWY_INLINE T mean_of(const NormRows<T>& rows, const T* x) {
  return rows.centers ? fold_row<Sum>(x, rows.width) / static_cast<T>(rows.width) : 0;
}

template <class T>
HWY_INLINE T variance_of(const NormRows<T>& rows, const T* x, T mean) {
  return fold<SumOfSquares, T>(rows.width, [&](auto at) { return at.load(x) - mean; }) * rows.share;
}

// For a row whose plain statistics are inaccurate: rescales it first, as `kernels::rescaling` does.
// Writes (x - mean) / √(variance + eps) to `out`, and returns the reciprocal of that root.
template <class T>
HWY_NOINLINE T standardize_rescaled(const NormRows<T> rows, const T* x, T* out) {
  const T low = fold_row<Min>(x, rows.width), high = fold_row<Max>(x, rows.width);
  const T origin = rows.centers ? std::min(std::max(low, T{0}), high) : 0;
  const auto root_eps = static_cast<T>(std::sqrt(rows.eps));
  const T spread = std::max({high - origin, origin - low, root_eps});
  const T unit = spread > 0 && spread < infinity<T> ? spread : 1;
  for_each_vector<T>(rows.width, [&](auto at) { at.store((at.load(x) - origin) / unit, out); });
  const T mean = mean_of(rows, out);
  const T scale = 1 / std::sqrt(variance_of(rows, out, mean) + root_eps / unit * (root_eps / unit));
  for_each_vector<T>(rows.width, [&](auto at) { at.store((at.load(out) - mean) * scale, out); });
  return scale / unit;
}

// A row as (x - mean) · scale, and the derivative of that by the row itself.
template <class T>
struct Standardized {
  const T* x;
  T mean, scale, derivative;
};

// `spare` is a row of working memory.
template <class T>
HWY_INLINE Standardized<T> standardized(const NormRows<T>& rows, int64_t row, const T* statistics,
                                        T* spare) {
  const T *x = rows.x + row * rows.width, mean = statistics[2 * row],
          scale = statistics[2 * row + 1];
  if (HWY_LIKELY(!std::isnan(mean))) return {x, mean, scale, scale};
  return {spare, 0, 1, standardize_rescaled(rows, x, spare)};
}

// Each statistic ends in a long chain of dependent instructions. Taking it for several rows before
// using any lets those chains overlap.
constexpr int64_t rows_together = 8;

template <class T>
void normalize(const NormRows<T> rows, int64_t begin, int64_t end, const T* bias, T* statistics,
               T* y) {
  const int64_t width = rows.width;
  const auto eps = static_cast<T>(rows.eps);
  for (int64_t row = begin; row < end; ++row)
    statistics[2 * row] = mean_of(rows, rows.x + row * width);
  for (int64_t row = begin; row < end; ++row) {
    const T mean = statistics[2 * row], variance = variance_of(rows, rows.x + row * width, mean);
    statistics[2 * row + 1] = 1 / std::sqrt(variance + eps);
    if (!is_in_safe_range<T>(variance + eps) || !is_near_origin(mean, variance))
      statistics[2 * row] = NAN;
  }
  for (int64_t row = begin; row < end; ++row) {
    const Standardized<T> s = standardized(rows, row, statistics, y + row * width);
    for_each_vector<T>(width, [&](auto at) {
      at.store(fma((at.load(s.x) - s.mean) * s.scale, at.load(rows.weight), at.load(bias)),
               y + row * width);
    });
  }
}

// Fills one row of `dx`, and adds that row's share to the weight's and the bias's gradients.
template <class T>
HWY_INLINE void differentiate(const NormRows<T>& rows, int64_t row, const T* statistics, const T* g,
                              T* dx, T* sums) {
  const int64_t width = rows.width;
  const Standardized<T> s = standardized(rows, row, statistics, dx);
  Vec<T> total = 0, along_x = 0;
  for_each_vector<T>(width, [&](auto at) {
    const Vec<T> unit = at.padded((at.load(s.x) - s.mean) * s.scale, 0), gradient = at.load(g);
    const Vec<T> weighted = gradient * at.load(rows.weight);
    total = total + weighted;
    along_x = fma(weighted, unit, along_x);
    at.store(fma(gradient, unit, at.load(sums)), sums);
    at.store(gradient + at.load(sums + width), sums + width);
  });
  const T shift = rows.centers ? sum_of_lanes(total) * rows.share : 0;
  const T projection = sum_of_lanes(along_x) * rows.share * s.scale;
  for_each_vector<T>(width, [&](auto at) {
    at.store((at.load(g) * at.load(rows.weight) - fma(at.load(s.x) - s.mean, projection, shift)) *
                 s.derivative,
             dx);
  });
}

void normalize_rows(const RowNorm& norm, const kernels::NormalizedRows& result) {
  with_floating_type(norm.x.dtype(), [&]<class T>() {
    const NormRows<T> rows(norm);
    const T* bias = input<T>(norm.bias);
    T *statistics = output<T>(result.statistics), *y = output<T>(result.y);
    parallel_for(norm.x.shape()[0], grain_for(2 * rows.width + 64),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin; row < end; row += rows_together) {
                     normalize(rows, row, std::min(row + rows_together, end), bias, statistics, y);
                   }
                 });
  });
}

// `sums` is [groups, 2, width]: the weight's and the bias's gradient from each group of rows.
void differentiate_rows(const RowNorm& norm, const Tensor& statistics, const Tensor& gradient,
                        int64_t group_rows, const Tensor& x_gradient, const Tensor& sums) {
  with_floating_type(norm.x.dtype(), [&]<class T>() {
    const NormRows<T> all_rows(norm);
    const int64_t count = norm.x.shape()[0], width = all_rows.width;
    const T *saved = input<T>(statistics), *g = input<T>(gradient);
    T *dx = output<T>(x_gradient), *all_sums = output<T>(sums);
    const int64_t grain = grain_for(group_rows * (3 * width + 64));
    parallel_for(sums.shape()[0], grain, [&](int64_t begin, int64_t end) {
      const NormRows<T> rows = all_rows;  // a copy that the stores cannot alias
      for (int64_t group = begin; group < end; ++group) {
        T* group_sums = all_sums + group * 2 * width;
        std::fill_n(group_sums, 2 * width, T{0});
        const int64_t last = std::min(count, (group + 1) * group_rows);
        for (int64_t row = group * group_rows; row < last; ++row)
          differentiate(rows, row, saved, g + row * width, dx + row * width, group_sums);
      }
    });
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(normalize_rows);
HWY_EXPORT(differentiate_rows);
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {
namespace {

// The same normalisation, with every tensor present and contiguous.
RowNorm packed(const RowNorm& norm) {
  const auto packed_or = [&](const Tensor& parameter, int neutral) {
    return parameter.defined() ? contiguous(parameter)
                               : full({norm.x.shape()[1]}, neutral, norm.x.dtype());
  };
  return {contiguous(norm.x), packed_or(norm.weight, 1), packed_or(norm.bias, 0), norm.eps,
          norm.centers};
}

}  // namespace

using namespace cpu;

NormalizedRows row_norm(const RowNorm& norm) {
  const Tensor& x = norm.x;
  NormalizedRows result{Tensor::uninitialized(x.shape(), x.dtype()),
                        Tensor::uninitialized({x.shape()[0], 2}, x.dtype())};
  HWY_DYNAMIC_DISPATCH(normalize_rows)(packed(norm), result);
  return result;
}

RowNormGradients row_norm_backward(const RowNorm& norm, const Tensor& statistics, const Tensor& g) {
  const int64_t rows = norm.x.shape()[0], width = norm.x.shape()[1];
  const int64_t group_rows = std::clamp<int64_t>(rows / 16, 1, 64);
  const Tensor dx = Tensor::uninitialized(g.shape(), g.dtype());
  const Tensor sums = Tensor::uninitialized({ceil_div(rows, group_rows), 2, width}, g.dtype());
  const auto differentiate = HWY_DYNAMIC_DISPATCH(differentiate_rows);
  differentiate(packed(norm), statistics, contiguous(g), group_rows, dx, sums);
  const Tensor totals = select(reduce(Reducer::sum, sums, 0), 0, 0);
  return {dx, select(totals, 0, 0), select(totals, 0, 1)};
}

}  // namespace tapegrad::kernels
#endif
