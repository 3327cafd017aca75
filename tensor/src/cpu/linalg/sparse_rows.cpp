#include "cpu/linalg/sparse_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/linalg/sparse_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/linalg/dot-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Calls `body(row, position, row of b)` for each entry. The rows of b come in no order that the
// processor could foresee, so they are fetched ahead.
template <class T, class Body>
HWY_INLINE void for_each_entry(const SparseProduct& p, int64_t begin, int64_t end,
                               const Body& body) {
  constexpr int64_t ahead = 8, line = 64 / sizeof(T);
  const T* b = static_cast<const T*>(p.b);
  const auto* entries = p.pattern.entries.data();
  const uint32_t* starts = p.pattern.starts.data();
  const int64_t width = p.width, fetched = std::min(width, 8 * line), last = starts[end];
  for (int64_t row = begin; row < end; ++row) {
    for (int64_t i = starts[row]; i < starts[row + 1]; ++i) {
      const T* coming = b + entries[std::min(i + ahead, last - 1)].column * width;
      for (int64_t k = 0; k < fetched; k += line) __builtin_prefetch(coming + k);
      body(row, entries[i].position, b + entries[i].column * width);
    }
  }
}

template <class T>
HWY_FLATTEN void multiply_as(const SparseProduct& p, int64_t begin, int64_t end) {
  const T* values = static_cast<const T*>(p.a);
  T* result = static_cast<T*>(p.result);
  const int64_t width = p.width;
  std::fill(result + begin * width, result + end * width, 0);
  for_each_entry<T>(p, begin, end, [&](int64_t row, int64_t position, const T* dense) {
    T* sum = result + row * width;
    const T value = values[position];
    if (width == 1) {
      *sum += value * *dense;
    } else {
      for_each_vector<T>(width,
                         [&](auto at) { at.store(fma(at.load(dense), value, at.load(sum)), sum); });
    }
  });
}

template <class T>
HWY_FLATTEN void sample_as(const SparseProduct& p, int64_t begin, int64_t end) {
  const T* a = static_cast<const T*>(p.a);
  T* result = static_cast<T*>(p.result);
  const int64_t width = p.width;
  for_each_entry<T>(p, begin, end, [&](int64_t row, int64_t position, const T* dense) {
    result[position] = dot_vectors(a + row * width, dense, width);
  });
}

void multiply_any(const SparseProduct& p, int64_t begin, int64_t end) {
  with_floating_type(p.dtype, [&]<class T>() { multiply_as<T>(p, begin, end); });
}

void sample_any(const SparseProduct& p, int64_t begin, int64_t end) {
  with_floating_type(p.dtype, [&]<class T>() { sample_as<T>(p, begin, end); });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(multiply_any);
HWY_EXPORT(sample_any);

void multiply_sparse_rows(const SparseProduct& product, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(multiply_any)(product, begin, end);
}

void sample_product_rows(const SparseProduct& product, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(sample_any)(product, begin, end);
}

}  // namespace tapegrad::cpu
#endif
