#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <utility>

namespace tapegrad::data {

struct Sample {
  Tensor input{};
  Tensor target{};        ///< undefined in a set without labels
  NamedTensors extras{};  ///< further tensors, such as a mask or a weight

  /// The extra of that name. Throws if there is none.
  const Tensor& operator[](std::string_view name) const;
  Tensor& operator[](std::string_view name);
  /// For `auto [input, target] = sample`.
  template <size_t I>
  Tensor& get() {
    return I == 0 ? input : target;
  }
  template <size_t I>
  const Tensor& get() const {
    return I == 0 ? input : target;
  }
};

/// Samples stacked along a first axis.
struct Batch {
  Tensor inputs{};
  Tensor targets{};
  NamedTensors extras{};

  /// The extra of that name. Throws if there is none.
  const Tensor& operator[](std::string_view name) const;
  Tensor& operator[](std::string_view name);
  /// For `auto [inputs, targets] = batch`.
  template <size_t I>
  Tensor& get() {
    return I == 0 ? inputs : targets;
  }
  template <size_t I>
  const Tensor& get() const {
    return I == 0 ? inputs : targets;
  }
};

}  // namespace tapegrad::data

template <>
struct std::tuple_size<tapegrad::data::Sample> : std::integral_constant<size_t, 2> {};
template <size_t I>
struct std::tuple_element<I, tapegrad::data::Sample> : std::type_identity<tapegrad::Tensor> {};
template <>
struct std::tuple_size<tapegrad::data::Batch> : std::integral_constant<size_t, 2> {};
template <size_t I>
struct std::tuple_element<I, tapegrad::data::Batch> : std::type_identity<tapegrad::Tensor> {};
