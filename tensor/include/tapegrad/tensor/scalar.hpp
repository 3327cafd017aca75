#pragma once

#include <tapegrad/tensor/dtype.hpp>

namespace tapegrad {

/// Any C++ number, kept exactly, for arguments such as a fill value.
class Scalar {
 public:
  template <Number T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)) {
    if constexpr (std::is_integral_v<T>) {
      whole_ = static_cast<int64_t>(value);
      dtype_ = std::is_same_v<T, bool> ? DType::boolean : DType::i64;
    }
  }

  /// The dtype of a tensor made from this number alone: bool, i64 or f32.
  constexpr DType dtype() const { return dtype_; }

  template <Element T>
  constexpr T as() const {
    return is_floating(dtype_) ? convert<T>(real_) : convert<T>(whole_);
  }

 private:
  double real_;
  int64_t whole_ = 0;
  DType dtype_ = DType::f32;
};

}  // namespace tapegrad
