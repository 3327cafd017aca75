#include "cpu/elementwise/chain.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/chain.cpp"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/arithmetic-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Comparison;
using Kind = ChainStep::Kind;

// Half of the vector registers. The plain and instrumented builds would only grow.
constexpr int strip_vectors = HWY_IS_DEBUG_BUILD || HWY_TARGET == HWY_SCALAR ? 2
                              : HWY_TARGET == HWY_AVX3                       ? 16
                                                                             : 8;

// Nested members rather than an array, which the compiler would keep in memory.
template <class T, int size>
struct Strip {
  HWY_INLINE Strip() : head(0) {}

  // Replaces each vector by `f` of it and of the same vector of each operand.
  template <int first = 0, class F, class... Operands>
  HWY_INLINE void update(F f, Operands... operands) {
    head = f(head, operands.at(first)...);
    if constexpr (size > 1) tail.template update<first + 1>(f, operands...);
  }
  template <int first = 0, class Target>
  HWY_INLINE void store_to(Target target) const {
    target.store(head, first);
    if constexpr (size > 1) tail.template store_to<first + 1>(target);
  }

  struct Nothing {};
  Vec<T> head;
  std::conditional_t<(size > 1), Strip<T, size - 1>, Nothing> tail{};
};

template <class T>
struct Repeated {
  HWY_INLINE Vec<T> at(int /*vector*/) const { return value; }
  Vec<T> value;
};

// Vectors in memory; if `partial`, one with `count` elements.
template <class T, bool partial>
struct Packed {
  HWY_INLINE Position<T, partial> place(int vector) const { return {vector * lanes<T>, count}; }
  HWY_INLINE Vec<T> at(int vector) const { return place(vector).load(first); }
  HWY_INLINE void store(Vec<T> x, int vector) const { place(vector).store(x, first); }
  T* first;
  int64_t count;
};

template <class T, class Body>
HWY_INLINE void with_comparison(Comparison function, const Body& body) {
  using V = Vec<T>;
  const auto truth = [](Mask<T> holds) -> V { return hn::VecFromMask(Tag<T>(), holds); };
  if (function == Comparison::less) return body([=](V a, V b) { return truth(a < b); });
  if (function == Comparison::less_equal) return body([=](V a, V b) { return truth(a <= b); });
  body([=](V a, V b) { return truth(a == b); });
}

#define TAPEGRAD_INLINE_LAMBDA __attribute__((always_inline))

template <class T, int size>
HWY_INLINE void run_strip(std::span<const ChainStep> steps, const Rows<const void>* values,
                          int64_t index, int64_t count) {
  using V = Vec<T>;
  const auto packed = [=](uint32_t value) TAPEGRAD_INLINE_LAMBDA {
    return Packed<T, size == 1>{static_cast<T*>(const_cast<void*>(values[value].first)) + index,
                                count};
  };
  const auto with_value = [=](uint32_t value, const auto& body) TAPEGRAD_INLINE_LAMBDA {
    if (values[value].step != 0) return body(packed(value));
    body(Repeated<T>{*static_cast<const T*>(values[value].first)});
  };

  Strip<T, size> accumulator;
  for (const ChainStep& step : steps) {
    const auto with_operand = [&](auto f) TAPEGRAD_INLINE_LAMBDA {
      with_value(step.value, [&](auto x) TAPEGRAD_INLINE_LAMBDA { accumulator.update(f, x); });
    };
    const auto combine = [&](auto f) TAPEGRAD_INLINE_LAMBDA {
      if (!step.is_second) return with_operand(f);
      with_operand([f](V own, V x) { return f(x, own); });
    };
    switch (step.kind) {
      case Kind::load: with_operand([](V /*own*/, V x) { return x; }); break;
      case Kind::store: accumulator.store_to(packed(step.value)); break;
      case Kind::square: accumulator.update([](V x) { return x * x; }); break;
      case Kind::unary:
        with_arithmetic<T>(step.unary,
                           [&](auto f) TAPEGRAD_INLINE_LAMBDA { accumulator.update(f); });
        break;
      case Kind::binary: with_arithmetic<T>(step.binary, combine); break;
      case Kind::compare: with_comparison<T>(step.comparison, combine); break;
      case Kind::choose:
        with_value(step.value, [&](auto if_true) TAPEGRAD_INLINE_LAMBDA {
          with_value(step.otherwise, [&](auto if_false) TAPEGRAD_INLINE_LAMBDA {
            const auto choose = [](V truth, V a, V b) {
              return select(hn::MaskFromVec(truth.raw), a, b);
            };
            accumulator.update(choose, if_true, if_false);
          });
        });
        break;
    }
  }
}

#undef TAPEGRAD_INLINE_LAMBDA

template <class T>
HWY_FLATTEN void run_chain(std::span<const ChainStep> steps, const Rows<const void>* values,
                           int64_t count) {
  constexpr int64_t width = strip_vectors * lanes<T>;
  static_assert(chain_strip % width == 0);
  int64_t i = 0;
  for (; i + width <= count; i += width) run_strip<T, strip_vectors>(steps, values, i, width);
  for (; i < count; i += lanes<T>) run_strip<T, 1>(steps, values, i, std::min(lanes<T>, count - i));
}

ChainKernel find_chain(DType dtype) {
  return with_floating_type(dtype, []<class T>() -> ChainKernel { return run_chain<T>; });
}

bool has_arithmetic(kernels::Function function) {
  const auto ignore = [](auto /*formula*/) {};
  if (const auto* unary = std::get_if<kernels::Unary>(&function))
    return with_arithmetic<float>(*unary, ignore);
  const auto* binary = std::get_if<kernels::Binary>(&function);
  return binary != nullptr && with_arithmetic<float>(*binary, ignore);
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(find_chain);
HWY_EXPORT(has_arithmetic);

bool is_arithmetic(kernels::Function function) {
  return HWY_DYNAMIC_DISPATCH(has_arithmetic)(function);
}
ChainKernel chain_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_chain)(dtype); }

}  // namespace tapegrad::cpu
#endif
