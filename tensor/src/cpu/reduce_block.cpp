#include "cpu/reduce_block.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce_block.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Reducer;

template <template <class> class Fold, class T>
void reduce_columns(const T* in, T* out, int64_t count, int64_t length, int64_t step) {
  using F = Fold<T>;
  for_each_vector<T>(count, [&](auto at) { at.store(F::identity, out); });
  int64_t row = 0;
  for (; row + 4 <= length; row += 4) {
    const T* rows = in + row * step;
    for_each_vector<T>(count, [&](auto at) {
      const Vec<T> first = F::add(F::add(F::identity, at.load(rows)), at.load(rows + step));
      const Vec<T> four = F::add(F::add(first, at.load(rows + 2 * step)), at.load(rows + 3 * step));
      at.store(F::merge(at.load(out), four), out);
    });
  }
  for (; row < length; ++row) {
    for_each_vector<T>(
        count, [&](auto at) { at.store(F::add(at.load(out), at.load(in + row * step)), out); });
  }
}

template <template <class> class Fold, class T>
void reduce_floats(const void* input, void* output, int64_t count, int64_t length, int64_t step) {
  const auto* in = static_cast<const T*>(input);
  auto* out = static_cast<T*>(output);
  if (step != 1) return reduce_columns<Fold>(in, out, count, length, step);
  for (int64_t i = 0; i < count; ++i) out[i] = fold_row<Fold>(in + i * length, length);
}

template <Reducer reducer>
void reduce_integers(const void* input, void* output, int64_t count, int64_t length, int64_t step) {
  constexpr bool sums = reducer == Reducer::sum || reducer == Reducer::sum_of_squares;
  using T = std::conditional_t<sums, uint64_t, int64_t>;  // sums wrap around
  for (int64_t i = 0; i < count; ++i) {
    const T* run = static_cast<const T*>(input) + (step == 1 ? i * length : i);
    T result = sums ? 0 : run[0];
    for (int64_t j = 0; j < length; ++j) {
      const T x = run[j * step];
      if constexpr (sums) result += reducer == Reducer::sum ? x : x * x;
      if constexpr (!sums)
        result = reducer == Reducer::min ? std::min(result, x) : std::max(result, x);
    }
    static_cast<T*>(output)[i] = result;
  }
}

template <Reducer reducer, template <class> class Fold>
BlockReducer for_dtype(DType dtype) {
  if (dtype == DType::i64) return reduce_integers<reducer>;
  return dtype == DType::f32 ? reduce_floats<Fold, float> : reduce_floats<Fold, double>;
}

BlockReducer find_block_reducer(Reducer reducer, DType dtype) {
  switch (reducer) {
    case Reducer::sum: return for_dtype<Reducer::sum, Sum>(dtype);
    case Reducer::sum_of_squares: return for_dtype<Reducer::sum_of_squares, SumOfSquares>(dtype);
    case Reducer::min: return for_dtype<Reducer::min, Min>(dtype);
    case Reducer::max: return for_dtype<Reducer::max, Max>(dtype);
  }
  return nullptr;
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(find_block_reducer);

BlockReducer block_reducer(kernels::Reducer reducer, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_block_reducer)(reducer, dtype);
}

}  // namespace tapegrad::cpu
#endif
