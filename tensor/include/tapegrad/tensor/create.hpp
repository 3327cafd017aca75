#pragma once

#include <tapegrad/tensor/scalar.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <initializer_list>
#include <optional>
#include <ranges>

namespace tapegrad {

/// `value` everywhere; its dtype is bool, i64 or f32 unless given.
Tensor full(const Shape& shape, Scalar value, std::optional<DType> dtype = {});
Tensor zeros(const Shape& shape, DType dtype = DType::f32);
Tensor ones(const Shape& shape, DType dtype = DType::f32);
Tensor full_like(const Tensor& like, Scalar value);
Tensor zeros_like(const Tensor& like);
Tensor ones_like(const Tensor& like);

/// start, start + step, ... short of `end`; i64 if all three are integers, else f32.
Tensor arange(Scalar start, Scalar end, Scalar step = 1, std::optional<DType> dtype = {});
Tensor arange(Scalar start, Scalar end, DType dtype);
Tensor arange(Scalar end, std::optional<DType> dtype = {});
/// `steps` evenly spaced values, both ends included.
Tensor linspace(double start, double end, Integer steps, DType dtype = DType::f32);
Tensor eye(Integer size, DType dtype = DType::f32);
Tensor eye(Integer rows, Integer columns, DType dtype = DType::f32);

/// A number or a list of such, nested to any depth: the argument of `tensor({{1, 2}, {3, 4}})`.
class Literal {
 public:
  template <Number T>
  Literal(T number) : numbers_{number} {}
  Literal(std::initializer_list<Literal> items);

 private:
  friend Tensor tensor(const Literal& literal, std::optional<DType> dtype);
  Shape shape_;
  std::vector<Scalar> numbers_;
};

/// A tensor of literal values: f32 if any is floating-point, unless a dtype is given.
Tensor tensor(const Literal& literal, std::optional<DType> dtype = {});

/// A copy of a vector, array or span, as a one-axis tensor of the dtype that holds its elements.
template <std::ranges::sized_range Values>
requires Number<std::ranges::range_value_t<Values>> Tensor tensor(const Values& values,
                                                                  std::optional<DType> dtype = {}) {
  using Value = std::ranges::range_value_t<Values>;
  Tensor result =
      Tensor::uninitialized({std::ranges::size(values)}, dtype.value_or(dtype_of<Value>()));
  with_element_type(result.dtype(), [&]<class T>() {
    T* out = static_cast<T*>(result.mutable_address());
    for (const Value value : values) *out++ = convert<T>(value);
  });
  return result;
}

namespace detail {
Tensor borrow(const void* elements, const Shape& shape, const Strides& strides, DType dtype,
              bool is_const);
}

/// A tensor over the caller's own elements, which must outlive it and its views. Strides count
/// elements. Writes are refused if the elements are const, or if the strides let them overlap.
template <class T>
requires Element<std::remove_const_t<T>> Tensor from_blob(T* elements, const Shape& shape,
                                                          const Strides& strides) {
  return detail::borrow(elements, shape, strides, dtype_of<std::remove_const_t<T>>(),
                        std::is_const_v<T>);
}

/// The same for row-major elements.
template <class T>
requires Element<std::remove_const_t<T>> Tensor from_blob(T* elements, const Shape& shape) {
  return from_blob(elements, shape, contiguous_strides(shape));
}

}  // namespace tapegrad
