#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/geometry.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <cmath>

#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/distances.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

template <class T>
T distance_between(const T* a, const T* b, int64_t size, double p) {
  const auto gap = [=](auto at) { return abs(at.load(a) - at.load(b)); };
  if (p == 2) return std::sqrt(fold<SumOfSquares, T>(size, gap));
  if (p == 1) return fold<Sum, T>(size, gap);
  if (std::isinf(p)) return size == 0 ? 0 : fold<Max, T>(size, gap);
  double total = 0;
  for (int64_t i = 0; i < size; ++i)
    total += p == 0 ? double(a[i] != b[i]) : std::pow(double{std::abs(a[i] - b[i])}, p);
  return static_cast<T>(p == 0 ? total : std::pow(total, 1 / p));
}

// Adds `g` times the derivative by `a` of its `distance` from `b`, which is not 0.
template <class T>
void add_gradient(T g, T distance, const T* a, const T* b, int64_t size, double p, T* out) {
  if (p != 1 && p != 2 && !std::isinf(p)) {
    for (int64_t i = 0; i < size && p != 0; ++i) {
      const T gap = a[i] - b[i];
      if (gap != 0) out[i] += g * std::copysign(std::pow(std::abs(gap) / distance, T(p - 1)), gap);
    }
    return;
  }
  const auto add = [=](const auto& term) {
    for_each_vector<T>(
        size, [=](auto at) { at.store(at.load(out) + term(at.load(a) - at.load(b)), out); });
  };
  const auto signed_g = [g](Vec<T> gap) { return select(gap > 0, g, select(gap < 0, -g, gap)); };
  if (p == 2) return add([factor = g / distance](Vec<T> gap) { return gap * factor; });
  if (p == 1) return add(signed_g);
  add([=](Vec<T> gap) { return select(abs(gap) < distance, 0, signed_g(gap)); });
}

// Calls `body(row, other, pair)` with the offsets of each row of `a`, of each row of `b` in its
// batch, and of their distance. Threads share out the rows of `a`.
template <class Body>
void for_each_pair(const Tensor& a, const Tensor& b, const Body& body) {
  const int64_t rows = a.size(1), others = b.size(1), size = a.size(2);
  parallel_for(a.size(0) * rows, grain_for(others * (size + 8)), [=](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = row / rows * others;
      for (int64_t i = 0; i < others; ++i) body(row * size, (first + i) * size, row * others + i);
    }
  });
}

void fill_in(const Tensor& distances, const Tensor& a, const Tensor& b, double p) {
  with_floating_type(a.dtype(), [&]<class T>() {
    const T *first = input<T>(a), *second = input<T>(b);
    T* out = output<T>(distances);
    for_each_pair(a, b, [=, size = a.size(2)](int64_t row, int64_t other, int64_t pair) {
      if (std::isnan(out[pair])) out[pair] = distance_between(first + row, second + other, size, p);
    });
  });
}

void add_gradients(const Tensor& g, const Tensor& distances, const Tensor& a, const Tensor& b,
                   double p, const Tensor& result) {
  with_floating_type(a.dtype(), [&]<class T>() {
    const T *weights = input<T>(g), *lengths = input<T>(distances);
    const T *first = input<T>(a), *second = input<T>(b);
    T* out = output<T>(result);
    for_each_pair(a, b, [=, size = a.size(2)](int64_t row, int64_t other, int64_t pair) {
      if (weights[pair] == 0 || lengths[pair] == 0) return;
      add_gradient(weights[pair], lengths[pair], first + row, second + other, size, p, out + row);
    });
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(fill_in);
HWY_EXPORT(add_gradients);
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {

void fill_in_distances(const Tensor& distances, const Tensor& a, const Tensor& b, double p) {
  using namespace cpu;
  HWY_DYNAMIC_DISPATCH(fill_in)(distances, contiguous(a), contiguous(b), p);
}

Tensor distances_backward(const Tensor& g, const Tensor& distances, const Tensor& a,
                          const Tensor& b, double p) {
  using namespace cpu;
  Tensor result = zeros(a.shape(), a.dtype());
  const auto add = HWY_DYNAMIC_DISPATCH(add_gradients);
  add(contiguous(g), contiguous(distances), contiguous(a), contiguous(b), p, result);
  return result;
}

}  // namespace tapegrad::kernels
#endif
