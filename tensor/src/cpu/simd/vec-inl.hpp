// Highway's vectors with ordinary arithmetic, so that a kernel reads like its formula.
// Like every -inl.hpp file, this is compiled once for each instruction set.
#if defined(TAPEGRAD_CPU_VEC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_VEC_INL
#undef TAPEGRAD_CPU_VEC_INL
#else
#define TAPEGRAD_CPU_VEC_INL
#endif

#include <tapegrad/tensor/dtype.hpp>

#include <hwy/highway.h>

#include <cstring>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Mask = hn::Mask<Tag<T>>;
template <class T>
constexpr int64_t lanes = hn::MaxLanes(Tag<T>());
template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

/// As many T as a register holds. A number converts to it by filling every lane.
template <class T>
struct Vec {
  using Raw = hn::Vec<Tag<T>>;
  Vec() = default;
  HWY_INLINE Vec(Raw lanes) : raw(lanes) {}
  template <Number N>
  HWY_INLINE Vec(N number) : raw(hn::Set(Tag<T>(), static_cast<T>(number))) {}

  HWY_INLINE Vec operator+(Vec b) const { return hn::Add(raw, b.raw); }
  HWY_INLINE Vec operator-(Vec b) const { return hn::Sub(raw, b.raw); }
  HWY_INLINE Vec operator*(Vec b) const { return hn::Mul(raw, b.raw); }
  HWY_INLINE Vec operator/(Vec b) const { return hn::Div(raw, b.raw); }
  HWY_INLINE Vec operator-() const { return hn::Neg(raw); }
  HWY_INLINE Mask<T> operator==(Vec b) const { return hn::Eq(raw, b.raw); }
  HWY_INLINE Mask<T> operator<(Vec b) const { return hn::Lt(raw, b.raw); }
  HWY_INLINE Mask<T> operator<=(Vec b) const { return hn::Le(raw, b.raw); }
  HWY_INLINE Mask<T> operator>(Vec b) const { return hn::Gt(raw, b.raw); }
  HWY_INLINE Mask<T> operator>=(Vec b) const { return hn::Ge(raw, b.raw); }

  Raw raw;
};

/// A Vec<T> argument that may also be given as a number.
template <class T>
using Like = std::type_identity_t<Vec<T>>;

template <Number N, class T>
HWY_INLINE Vec<T> operator+(N a, Vec<T> b) {
  return Vec<T>(a) + b;
}
template <Number N, class T>
HWY_INLINE Vec<T> operator-(N a, Vec<T> b) {
  return Vec<T>(a) - b;
}
template <Number N, class T>
HWY_INLINE Vec<T> operator*(N a, Vec<T> b) {
  return Vec<T>(a) * b;
}
template <Number N, class T>
HWY_INLINE Vec<T> operator/(N a, Vec<T> b) {
  return Vec<T>(a) / b;
}

/// a * b + c.
template <class T>
HWY_INLINE Vec<T> fma(Vec<T> a, Like<T> b, Like<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}
template <class T>
HWY_INLINE Vec<T> abs(Vec<T> x) {
  return hn::Abs(x.raw);
}
template <class T>
HWY_INLINE Vec<T> sqrt(Vec<T> x) {
  return hn::Sqrt(x.raw);
}
template <class T>
HWY_INLINE Mask<T> is_nan(Vec<T> x) {
  return hn::IsNaN(x.raw);
}

template <class T>
HWY_INLINE Vec<T> select(Mask<T> condition, Vec<T> if_true, Like<T> if_false) {
  return hn::IfThenElse(condition, if_true.raw, if_false.raw);
}
template <Number N, class T>
HWY_INLINE Vec<T> select(Mask<T> condition, N if_true, Vec<T> if_false) {
  return select(condition, Vec<T>(if_true), if_false);
}

/// These two pass on a NaN from either side, which the processor's own instructions do not.
template <class T>
HWY_INLINE Vec<T> maximum(Vec<T> a, Like<T> b) {
  return select(hn::Or(a > b, is_nan(a)), a, b);
}
template <class T>
HWY_INLINE Vec<T> minimum(Vec<T> a, Like<T> b) {
  return select(hn::Or(a < b, is_nan(a)), a, b);
}

template <class T>
HWY_INLINE T sum_of_lanes(Vec<T> x) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), x.raw));
}
template <class T>
HWY_INLINE T max_of_lanes(Vec<T> x) {
  if (!hn::AllFalse(Tag<T>(), is_nan(x))) return std::numeric_limits<T>::quiet_NaN();
  return hn::GetLane(hn::MaxOfLanes(Tag<T>(), x.raw));
}

template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}
template <class T>
HWY_INLINE void store(Like<T> x, T* to) {
  hn::StoreU(x.raw, Tag<T>(), to);
}

// AVX2 and AVX-512 can load and store part of a vector, in a way that sanitizers cannot follow.
#undef TAPEGRAD_HAS_MASKED_ACCESS
#define TAPEGRAD_HAS_MASKED_ACCESS \
  (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !HWY_IS_ASAN && !HWY_IS_TSAN)

/// The first `count` lanes from memory, and zeros. Reads nothing beyond them.
template <class T>
HWY_INLINE Vec<T> load_first(int64_t count, const T* from) {
#if !TAPEGRAD_HAS_MASKED_ACCESS
  T padded[lanes<T>] = {};
  std::memcpy(padded, from, count * sizeof(T));
  return load(padded);
#else
  return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
#endif
}

template <class T>
HWY_INLINE void store_first(int64_t count, Like<T> x, T* to) {
#if !TAPEGRAD_HAS_MASKED_ACCESS
  T padded[lanes<T>];
  store(x, padded);
  std::memcpy(to, padded, count * sizeof(T));
#else
  hn::BlendedStore(x.raw, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
#endif
}

/// One vector's place in a set of equally long arrays. Only the last may be partial.
template <class T, bool partial>
struct Position {
  HWY_INLINE Vec<T> load(const T* array) const {
    return partial ? load_first(count, array + index) : HWY_NAMESPACE::load(array + index);
  }
  HWY_INLINE void store(Vec<T> x, T* array) const {
    partial ? store_first(count, x, array + index) : HWY_NAMESPACE::store(x, array + index);
  }
  /// `x`, with `padding` in the lanes past the end.
  HWY_INLINE Vec<T> padded(Vec<T> x, T padding) const {
    return partial ? select(hn::FirstN(Tag<T>(), count), x, padding) : x;
  }
  int64_t index, count;
};

/// Calls `body(position)` for each vector of `count` elements. The last few go through the same
/// instructions as the rest, so an element's result does not depend on where it lies.
template <class T, class Body>
HWY_INLINE HWY_FLATTEN void for_each_vector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) body(Position<T, false>{i, lanes<T>});
  if (i < count) body(Position<T, true>{i, count - i});
}

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
