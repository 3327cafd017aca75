#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <fmt/format.h>

#include <iosfwd>

namespace tapegrad {

/// Nested lists, shortened in the middle beyond 1,000 elements, then the dtype and shape.
std::string to_string(const Tensor& tensor);

std::ostream& operator<<(std::ostream& out, const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, DType dtype);

namespace detail {
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(tapegrad::to_string(value), context);
  }
};
}  // namespace detail
}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Tensor> : tapegrad::detail::ToStringFormatter {};
template <>
struct fmt::formatter<tapegrad::Shape> : tapegrad::detail::ToStringFormatter {};
template <>
struct fmt::formatter<tapegrad::Axes> : tapegrad::detail::ToStringFormatter {};
template <>
struct fmt::formatter<tapegrad::DType> : tapegrad::detail::ToStringFormatter {};
