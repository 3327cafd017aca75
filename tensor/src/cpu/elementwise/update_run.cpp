#include "cpu/elementwise/update_run.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/update_run.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::UpdateRule;

template <class T>
struct MovingAverage {
  explicit MovingAverage(double decay) : of_old(decay), of_new(1 - decay) {}
  HWY_INLINE Vec<T> operator()(Vec<T> old, Vec<T> x) const { return fma(of_old, old, of_new * x); }
  Vec<T> of_old, of_new;
};

// Zero and NaN stay as they are.
template <class T>
HWY_INLINE Vec<T> sign_of(Vec<T> x) {
  return select(x > 0, 1, select(x < 0, -1, x));
}

// Sets each w to `formula(w, g, slots)`, which updates the vectors of its slots. All loads come
// before any store: large arrays start alike within a page, and the processor would take a load
// that follows a store to the same offset for a dependent one.
template <class T, size_t slot_count, class Formula>
HWY_INLINE void sweep(const UpdateArrays& arrays, int64_t begin, int64_t end,
                      const Formula& formula) {
  T* weight = static_cast<T*>(arrays.weight) + begin;
  const T* gradient = static_cast<const T*>(arrays.gradient) + begin;
  std::array<T*, kernels::most_slots> slots{};
  for (size_t i = 0; i != slot_count; ++i) slots[i] = static_cast<T*>(arrays.slots[i]) + begin;
  const Vec<T> l2 = arrays.settings.l2, shrink = arrays.settings.shrink;

  for_each_vector<T>(end - begin, [&](auto at) {
    Vec<T> state[kernels::most_slots];
    if constexpr (slot_count > 0) state[0] = at.load(slots[0]);
    if constexpr (slot_count > 1) state[1] = at.load(slots[1]);
    if constexpr (slot_count > 2) state[2] = at.load(slots[2]);
    const Vec<T> w = at.load(weight);
    const Vec<T> g = at.load(gradient);
    at.store(formula(w * shrink, select(l2 == 0, g, fma(l2, w, g)), state), weight);
    if constexpr (slot_count > 0) at.store(state[0], slots[0]);
    if constexpr (slot_count > 1) at.store(state[1], slots[1]);
    if constexpr (slot_count > 2) at.store(state[2], slots[2]);
  });
}

template <class T>
HWY_FLATTEN void update_as(const UpdateArrays& arrays, int64_t begin, int64_t end) {
  using V = Vec<T>;
  const kernels::UpdateSettings& settings = arrays.settings;
  const V rate = -settings.lr, momentum = settings.beta1;
  const V eps = std::max<double>(settings.eps, std::numeric_limits<T>::min());  // never flushed
  const MovingAverage<T> first(settings.beta1), second(settings.beta2);

  switch (settings.rule) {
    case UpdateRule::sgd:
      return sweep<T, 0>(arrays, begin, end, [&](V w, V g, V*) { return fma(rate, g, w); });
    case UpdateRule::momentum:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V v = slots[0] = fma(momentum, slots[0], rate * g);
        return w + v;
      });
    case UpdateRule::nesterov:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V v = slots[0] = fma(momentum, slots[0], rate * g);
        return w + fma(momentum, v, rate * g);
      });
    case UpdateRule::gradient_momentum:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V b = slots[0] = fma(momentum, slots[0], g);
        return fma(rate, b, w);
      });
    case UpdateRule::gradient_nesterov:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V b = slots[0] = fma(momentum, slots[0], g);
        return fma(rate, fma(momentum, b, g), w);
      });
    case UpdateRule::adagrad:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V s = slots[0] = fma(g, g, slots[0]);
        return fma(rate, g / (sqrt(s) + eps), w);
      });
    case UpdateRule::rmsprop:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V s = slots[0] = second(slots[0], g * g);
        return fma(rate, g / (sqrt(s) + eps), w);
      });
    case UpdateRule::adadelta:
      return sweep<T, 2>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V s = slots[0] = second(slots[0], g * g);
        const V d = g * sqrt((slots[1] + eps) / (s + eps));
        slots[1] = second(slots[1], d * d);
        return fma(rate, d, w);
      });
    case UpdateRule::adam:
      return sweep<T, 2>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V m = slots[0] = first(slots[0], g);
        const V v = slots[1] = second(slots[1], g * g);
        return fma(rate, m / (sqrt(v) + eps), w);
      });
    case UpdateRule::amsgrad:
      return sweep<T, 3>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V m = slots[0] = first(slots[0], g);
        const V v = slots[1] = second(slots[1], g * g);
        const V largest = slots[2] = maximum(slots[2], v);
        return fma(rate, m / (sqrt(largest) + eps), w);
      });
    case UpdateRule::lion:
      return sweep<T, 1>(arrays, begin, end, [&](V w, V g, V* slots) {
        const V direction = sign_of(first(slots[0], g));
        slots[0] = second(slots[0], g);
        return fma(rate, direction, w);
      });
    case UpdateRule::average:  // an infinity, as in a mask, stays what it is
      return sweep<T, 0>(arrays, begin, end,
                         [&](V w, V g, V*) { return select(w == g, w, fma(rate, w - g, w)); });
  }
}

void update_elements(const UpdateArrays& arrays, int64_t begin, int64_t end) {
  with_floating_type(arrays.dtype, [&]<class T>() { update_as<T>(arrays, begin, end); });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(update_elements);

void update_run(const UpdateArrays& arrays, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(update_elements)(arrays, begin, end);
}

}  // namespace tapegrad::cpu
#endif
