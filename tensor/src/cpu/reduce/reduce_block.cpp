#include "cpu/reduce/reduce_block.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/reduce_block.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Reducer;

template <class T>
struct Product {
  static constexpr T identity = 1;
  static HWY_INLINE Vec<T> add(Vec<T> total, Vec<T> x) { return total * x; }
  static HWY_INLINE Vec<T> merge(Vec<T> a, Vec<T> b) { return a * b; }
  static HWY_INLINE T merge_lanes(Vec<T> x) {
    T factors[lanes<T>];
    store(x, factors);
    for (int64_t half = lanes<T> / 2; half > 0; half /= 2) {
      for (int64_t i = 0; i < half; ++i) factors[i] *= factors[i + half];
    }
    return factors[0];
  }
};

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

template <Reducer reducer, class In>
void reduce_integers(const void* input, void* output, int64_t count, int64_t length, int64_t step) {
  // Sums and products are unsigned, so that they wrap around.
  using T = std::conditional_t<is_extreme(reducer), In, uint64_t>;
  using Limits = std::numeric_limits<T>;
  constexpr T identity = reducer == Reducer::min   ? Limits::max()
                         : reducer == Reducer::max ? Limits::min()
                                                   : T{reducer == Reducer::product};
  const auto add = [](T total, T x) -> T {
    if (reducer == Reducer::min) return std::min(total, x);
    if (reducer == Reducer::max) return std::max(total, x);
    if (reducer == Reducer::product) return total * x;
    return total + (reducer == Reducer::sum ? x : x * x);
  };
  const In* HWY_RESTRICT in = static_cast<const In*>(input);
  T* HWY_RESTRICT out = static_cast<T*>(output);
  if (step == 1) {
    for (int64_t i = 0; i < count; ++i) {
      T total = identity;
      for (int64_t j = 0; j < length; ++j) total = add(total, in[i * length + j]);
      out[i] = total;
    }
    return;
  }
  std::fill_n(out, count, identity);
  for (int64_t j = 0; j < length; ++j) {
    for (int64_t i = 0; i < count; ++i) out[i] = add(out[i], in[j * step + i]);
  }
}

template <Reducer reducer, template <class> class Fold>
BlockReducer for_dtype(DType dtype) {
  return with_element_type(dtype, []<class T>() -> BlockReducer {
    if constexpr (std::is_floating_point_v<T>) {
      return reduce_floats<Fold, T>;
    } else {  // bools are read as bytes, which the compiler will vectorise
      return reduce_integers<reducer, std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>;
    }
  });
}

BlockReducer find_block_reducer(Reducer reducer, DType dtype) {
  switch (reducer) {
    case Reducer::sum: return for_dtype<Reducer::sum, Sum>(dtype);
    case Reducer::sum_of_squares: return for_dtype<Reducer::sum_of_squares, SumOfSquares>(dtype);
    case Reducer::min: return for_dtype<Reducer::min, Min>(dtype);
    case Reducer::max: return for_dtype<Reducer::max, Max>(dtype);
    case Reducer::product: return for_dtype<Reducer::product, Product>(dtype);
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
