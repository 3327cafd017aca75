#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tapegrad {

/// Element types. Their order means nothing.
enum class DType : uint8_t { boolean, u8, i64, f32, f64 };

namespace detail {
[[noreturn, gnu::cold]] void throw_unexpected_dtype(DType dtype, std::string_view expected);
}  // namespace detail

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// The C++ types that a tensor stores.
template <class T>
concept Element = std::is_same_v<T, bool> || std::is_same_v<T, uint8_t> ||
    std::is_same_v<T, int64_t> || std::is_same_v<T, float> || std::is_same_v<T, double>;

/// The dtype that holds a C++ number: i64 for every integer type but bool and uint8_t.
template <Number T>
constexpr DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_same_v<T, uint8_t>) return DType::u8;
  if (std::is_integral_v<T>) return DType::i64;
  return std::is_same_v<T, float> ? DType::f32 : DType::f64;
}

constexpr bool is_floating(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }

/// A cast that is defined for every value: NaN, or a float too large for an integer, gives 0.
template <Element To, Number From>
constexpr To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    constexpr From limit = 0x1p63;
    return static_cast<To>(value >= -limit && value < limit ? static_cast<int64_t>(value) : 0);
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `body.template operator()<T>()` with the C++ type of `dtype`.
template <class Body>
constexpr decltype(auto) with_element_type(DType dtype, Body&& body) {
  switch (dtype) {
    case DType::boolean: return body.template operator()<bool>();
    case DType::u8: return body.template operator()<uint8_t>();
    case DType::i64: return body.template operator()<int64_t>();
    case DType::f32: return body.template operator()<float>();
    case DType::f64: return body.template operator()<double>();
  }
  detail::throw_unexpected_dtype(dtype, "a known dtype");
}

/// The same for f32 and f64. Throws on any other dtype.
template <class Body>
constexpr decltype(auto) with_floating_type(DType dtype, Body&& body) {
  if (dtype == DType::f32) return body.template operator()<float>();
  if (dtype == DType::f64) return body.template operator()<double>();
  detail::throw_unexpected_dtype(dtype, "f32 or f64");
}

/// Bytes in one element.
constexpr int64_t size_of(DType dtype) {
  return with_element_type(dtype, []<class T>() { return int64_t{sizeof(T)}; });
}

/// The dtype in which two meet: floating-point before integer before bool, and then the wider.
constexpr DType promote_types(DType a, DType b) {
  if (a == b || b == DType::boolean) return a;
  if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
  return a == DType::boolean || size_of(b) > size_of(a) ? b : a;
}

std::string_view to_string(DType dtype);

}  // namespace tapegrad
