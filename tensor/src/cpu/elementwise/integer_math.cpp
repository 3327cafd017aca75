#include "cpu/elementwise/integer_math.hpp"

#include <tapegrad/tensor/kernels/copy.hpp>

#include "cpu/elementwise/map.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/integer_math.cpp"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::Binary;
using kernels::Unary;

template <class Formula>
MapKernel row(Formula /*formula*/) {
  if constexpr (std::is_invocable_v<Formula, int64_t>) {
    return map_elements<Formula, int64_t, int64_t>;
  } else {
    return map_elements<Formula, int64_t, int64_t, int64_t>;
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

MapKernel find_integer_unary(Unary function) {
  switch (function) {
    case Unary::neg: return row([](uint64_t x) { return -x; });
    case Unary::abs: return row([](int64_t x) { return x < 0 ? -uint64_t(x) : uint64_t(x); });
    case Unary::sign: return row([](int64_t x) { return std::clamp<int64_t>(x, -1, 1); });
    default: return row([](int64_t x) { return std::max<int64_t>(x, 0); });
  }
}

MapKernel find_integer_binary(Binary function) {
  switch (function) {
    case Binary::add: return row([](uint64_t a, uint64_t b) { return a + b; });
    case Binary::sub: return row([](uint64_t a, uint64_t b) { return a - b; });
    case Binary::mul: return row([](uint64_t a, uint64_t b) { return a * b; });
    case Binary::minimum: return row([](int64_t a, int64_t b) { return std::min(a, b); });
    case Binary::maximum: return row([](int64_t a, int64_t b) { return std::max(a, b); });
    default: return row([](int64_t a, int64_t b) { return power(a, b); });
  }
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

using kernels::Binary;
using kernels::cast;
using kernels::Unary;

HWY_EXPORT(find_integer_unary);
HWY_EXPORT(find_integer_binary);

Tensor map_integers(Unary function, const Tensor& x) {
  if (function == Unary::neg && x.dtype() == DType::boolean) {
    fail("neg", "a bool tensor has no negative; use logical_not");
  }
  const Tensor wide = cast(x, DType::i64);
  const MapKernel kernel = HWY_DYNAMIC_DISPATCH(find_integer_unary)(function);
  return cast(map_rows("map", kernel, DType::i64, 2, {&wide}), x.dtype());
}

Tensor map_integers(Binary function, const Tensor& a, const Tensor& b) {
  if (function == Binary::sub && a.dtype() == DType::boolean) {
    fail("sub", "bool tensors cannot be subtracted; use logical_xor or logical_not");
  }
  const Tensor wide_a = cast(a, DType::i64), wide_b = cast(b, DType::i64);
  const MapKernel kernel = HWY_DYNAMIC_DISPATCH(find_integer_binary)(function);
  return cast(map_rows(name(function), kernel, DType::i64, 2, {&wide_a, &wide_b}), a.dtype());
}

}  // namespace tapegrad::cpu
#endif
