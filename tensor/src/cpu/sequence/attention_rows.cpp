#include "cpu/sequence/attention_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sequence/attention_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce/reduce-inl.hpp"
#include "cpu/simd/math-inl.hpp"
#include "cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void transpose_matrix(const Matrix<const T>& from, const Matrix<T>& to) {
  transpose(from.data, from.row_stride, to.data, to.row_stride, from.rows, from.columns);
}

// Scales and masks the first `count` scores of a row, and returns the largest. The rest of the last
// vector becomes -infinity, so that the later passes can take whole vectors.
template <class T>
HWY_INLINE T prepare_row(T* row, const T* mask, int64_t count, T scale) {
  Vec<T> largest = -infinity<T>;
  for_each_vector<T>(count, [&](auto at) {
    Vec<T> score = load(row + at.index) * scale;
    if (mask != nullptr) score = score + at.load(mask);
    score = at.padded(score, -infinity<T>);
    store(score, row + at.index);
    largest = maximum(score, largest);
  });
  return max_of_lanes(largest);
}

// Each pass takes several rows, whose reductions across lanes then overlap in time.
template <class T>
void softmax(const Scores<T>& given) {
  const Scores<T> s = given;  // a copy that the stores cannot alias
  constexpr int64_t n = lanes<T>, together = 8;
  const auto visible = [&](int64_t row) { return std::min(s.visible + row, s.values.columns); };
  for (int64_t first = 0; first < s.values.rows; first += together) {
    const int64_t last = std::min(first + together, s.values.rows);
    T shifts[together], factors[together];
    for (int64_t r = first; r < last; ++r) {
      const T* mask = s.mask.data != nullptr ? s.mask.at(r, 0) : nullptr;
      const T largest = prepare_row(s.values.at(r, 0), mask, visible(r), s.scale);
      shifts[r - first] = largest == -infinity<T> ? 0 : largest;
    }
    for (int64_t r = first; r < last; ++r) {
      T* row = s.values.at(r, 0);
      Vec<T> sums = 0;
      for (int64_t i = 0; i < visible(r); i += n) {
        const Vec<T> exponential = exp(load(row + i) - shifts[r - first]);
        store(exponential, row + i);
        sums = sums + exponential;
      }
      const T total = sum_of_lanes(sums);
      factors[r - first] = total == 0 ? 0 : 1 / total;
    }
    for (int64_t r = first; r < last; ++r) {
      T* row = s.values.at(r, 0);
      for (int64_t i = 0; i < s.values.columns; i += n)
        store(i < visible(r) ? load(row + i) * factors[r - first] : Vec<T>(0), row + i);
    }
  }
}

template <class T>
void softmax_backward(const Matrix<T>& weights, const Matrix<T>& gradient, T scale) {
  const int64_t columns = weights.columns;
  for (int64_t r = 0; r < weights.rows; ++r) {
    T *y = weights.at(r, 0), *g = gradient.at(r, 0);
    const T dot = fold<Sum, T>(columns, [&](auto at) { return at.load(g) * at.load(y); });
    for_each_vector<T>(columns,
                       [&](auto at) { at.store(at.load(y) * scale * (at.load(g) - dot), g); });
  }
}

template <class T>
void multiply(const Matrix<T>& from, const T* factors, const Matrix<T>& to) {
  for (int64_t r = 0; r < from.rows; ++r, factors += from.columns) {
    T *in = from.at(r, 0), *out = to.at(r, 0);
    for_each_vector<T>(from.columns,
                       [&](auto at) { at.store(at.load(in) * at.load(factors), out); });
  }
}

template <class T>
constexpr AttentionRows<T> all_kernels{transpose_matrix<T>, softmax<T>, softmax_backward<T>,
                                       multiply<T>};
AttentionRows<float> attention_rows_f32() { return all_kernels<float>; }
AttentionRows<double> attention_rows_f64() { return all_kernels<double>; }

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(attention_rows_f32);
HWY_EXPORT(attention_rows_f64);

template <>
AttentionRows<float> attention_rows() {
  return HWY_DYNAMIC_DISPATCH(attention_rows_f32)();
}
template <>
AttentionRows<double> attention_rows() {
  return HWY_DYNAMIC_DISPATCH(attention_rows_f64)();
}

}  // namespace tapegrad::cpu
#endif
