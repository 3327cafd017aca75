#include "cpu/elementwise/functions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/integer_math.cpp"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Binary;
using kernels::Unary;

// Formulas see 64 bits, and their result is cut to T. Bools are read and written as bytes, which
// the compiler will vectorise.
template <class T, class Formula>
MapKernel row(Formula /*formula*/) {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  const auto narrowed = [](auto... x) { return static_cast<T>(Formula{}(x...)); };
  if constexpr (std::is_invocable_v<Formula, int64_t>) {
    return map_elements<decltype(narrowed), Stored, Stored>;
  } else {
    return map_elements<decltype(narrowed), Stored, Stored, Stored>;
  }
}

uint64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits /= 2, square *= square) {
    if (bits % 2 == 1) result *= square;
  }
  return result;
}

[[noreturn]] HWY_NOINLINE void refuse_zero_divisor() {
  fail("remainder", "an integer divisor is 0");
}

int64_t floored_remainder(int64_t a, int64_t b) {
  if (b == 0) refuse_zero_divisor();
  const int64_t rest = b == -1 ? 0 : a % b;  // the lowest number % -1 would overflow
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
MapKernel unary_kernel(Unary function) {
  switch (function) {
    case Unary::neg: return row<T>([](uint64_t x) { return -x; });
    case Unary::abs: return row<T>([](int64_t x) { return x < 0 ? -uint64_t(x) : uint64_t(x); });
    case Unary::sign: return row<T>([](int64_t x) { return int{x > 0} - int{x < 0}; });
    case Unary::relu: return row<T>([](int64_t x) { return x < 0 ? 0 : x; });
    default: return nullptr;
  }
}

template <class T>
MapKernel binary_kernel(Binary function) {
  switch (function) {
    case Binary::add: return row<T>([](uint64_t a, uint64_t b) { return a + b; });
    case Binary::sub: return row<T>([](uint64_t a, uint64_t b) { return a - b; });
    case Binary::mul: return row<T>([](uint64_t a, uint64_t b) { return a * b; });
    case Binary::minimum: return row<T>([](int64_t a, int64_t b) { return a < b ? a : b; });
    case Binary::maximum: return row<T>([](int64_t a, int64_t b) { return a < b ? b : a; });
    case Binary::pow: return row<T>([](int64_t a, int64_t b) { return power(a, b); });
    case Binary::remainder:
      return row<T>([](int64_t a, int64_t b) { return floored_remainder(a, b); });
    default: return nullptr;
  }
}

MapKernel find_integer_unary(Unary function, DType dtype) {
  return with_element_type(dtype, [=]<class T>() -> MapKernel {
    if constexpr (std::is_integral_v<T>) return unary_kernel<T>(function);
    return nullptr;
  });
}

MapKernel find_integer_binary(Binary function, DType dtype) {
  return with_element_type(dtype, [=]<class T>() -> MapKernel {
    if constexpr (std::is_integral_v<T>) return binary_kernel<T>(function);
    return nullptr;
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(find_integer_unary);
HWY_EXPORT(find_integer_binary);

MapKernel integer_kernel(kernels::Unary function, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_integer_unary)(function, dtype);
}
MapKernel integer_kernel(kernels::Binary function, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_integer_binary)(function, dtype);
}

}  // namespace tapegrad::cpu
#endif
