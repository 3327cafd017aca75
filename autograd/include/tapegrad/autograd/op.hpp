#pragma once

#include <tapegrad/tensor/size2d.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <span>
#include <variant>

namespace tapegrad {

/// An argument of an op that is no tensor, such as an axis or a stride.
struct Attribute {
  using Value = std::variant<int64_t, double, std::string_view, std::span<const int64_t>, Size2d>;

  template <std::integral T>
  Attribute(std::string_view name, T number) : name(name), value(static_cast<int64_t>(number)) {}
  Attribute(std::string_view name, Integer number) : name(name), value(int64_t{number}) {}
  Attribute(std::string_view name, double number) : name(name), value(number) {}
  Attribute(std::string_view name, std::string_view text) : name(name), value(text) {}
  Attribute(std::string_view name, const Shape& list) : name(name), value(std::span(list)) {}
  Attribute(std::string_view name, const std::vector<int64_t>& list)
      : name(name), value(std::span(list)) {}
  Attribute(std::string_view name, Size2d size) : name(name), value(size) {}

  std::string_view name;
  Value value;
};

/// What an op is: `"cube"`, or `{"roll", {{"shift", 2}, {"axis", 0}}}`. It copies nothing, and so
/// lasts only as long as the call that it is passed to.
struct Op {
  template <std::convertible_to<std::string_view> Name>
  Op(const Name& name) : name(name) {}
  Op(std::string_view name, std::initializer_list<Attribute> attributes)
      : name(name), attributes(attributes) {}
  template <size_t count>
  Op(std::string_view name, const std::array<Attribute, count>& attributes)
      : name(name), attributes(attributes) {}

  std::string_view name;
  std::span<const Attribute> attributes;
};

namespace detail {
using Inputs = std::span<const Tensor* const>;
}
/// The inputs of an op. An absent one, such as a bias, is undefined.
using detail::Inputs;

}  // namespace tapegrad
