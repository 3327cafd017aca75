#pragma once

#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>

#include <variant>

// What `x[...]` calls. Negative positions count from the end, and one out of range is an error.
namespace tapegrad {

/// As a subscript, a new axis of size 1. In a `Slice`, a number that is left out.
inline constexpr struct NoneType {
} None;
/// Python's `...`: all the axes that the other subscripts leave.
inline constexpr struct EllipsisType {
} Ellipsis;

/// Python's `start:end:step`. `Slice()` is `:`, `Slice(1)` is `1:`, and `Slice(None, 3)` is `:3`.
struct Slice {
  /// An integer, or `None` for the default.
  template <int64_t by_default>
  struct Part : Integer {
    using Integer::Integer;
    constexpr Part(Integer value) : Integer(value) {}
    constexpr Part(NoneType /*left_out*/) : Integer(by_default) {}
  };

  explicit Slice(Part<0> start = None, Part<to_the_end> end = None, Part<1> step = None)
      : start(start), end(end), step(step) {}

  int64_t start, end, step;
};

/// One item of `x[{...}]`: a position, a `Slice`, `None`, `Ellipsis`, or indices or a mask in a
/// tensor or a vector.
class Subscript {
 public:
  template <IntegerType T>
  Subscript(T position) : value(static_cast<int64_t>(position)) {}
  Subscript(Integer position) : value(int64_t{position}) {}
  Subscript(Slice range) : value(range) {}
  Subscript(NoneType new_axis) : value(new_axis) {}
  Subscript(EllipsisType rest) : value(rest) {}
  Subscript(const Tensor& key) : value(key) {}
  template <std::integral T>
  Subscript(const std::vector<T>& key)
      : value(tensor(key, IntegerType<T> ? DType::i64 : DType::boolean)) {}

  std::variant<int64_t, Slice, NoneType, EllipsisType, Tensor> value;
};

/// `x[{1, Slice(2), None}]`, which is PyTorch's `x[1, 2:, None]`. It is a view of `x`, unless a
/// subscript holds indices or a mask.
Tensor index(const Tensor& x, const std::vector<Subscript>& subscripts);

/// `x[2]`, `x[Slice(1, 3)]`, `x[indices]`, `x[mask]`: a single subscript needs no braces.
template <std::convertible_to<Subscript> Key>
Tensor index(const Tensor& x, const Key& key) {
  if constexpr (IntegerType<Key>) {
    return select(x, 0, key);
  } else {
    return index(x, std::vector<Subscript>{key});
  }
}

}  // namespace tapegrad
