#pragma once

#include <tapegrad/tensor/scalar.hpp>
#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// An argument that may be a tensor or a plain number. It refers to the tensor, so do not keep it.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(Scalar number) : number_(number) {}
  template <Number T>
  Operand(T number) : number_(number) {}

  bool is_number() const { return tensor_ == nullptr; }
  /// Null for a number.
  const Tensor* tensor() const { return tensor_; }
  Scalar number() const { return number_; }
  DType dtype() const { return is_number() ? number_.dtype() : tensor_->dtype(); }
  /// As a tensor of `dtype`, through a differentiable cast if need be.
  Tensor as(DType dtype) const;

 private:
  const Tensor* tensor_ = nullptr;
  Scalar number_ = 0;
};

/// PyTorch's promotion: a tensor with axes outranks one without, which outranks a number, unless
/// the lower-ranked operand is of a higher kind (bool, then integer, then floating-point).
DType result_type(const Operand& a, const Operand& b);

/// `x` as another dtype. Gradients flow between f32 and f64.
Tensor to(const Tensor& x, DType dtype);
/// `x` if it is f32 or f64, else `x` as f32.
Tensor to_floating(const Tensor& x);

}  // namespace tapegrad
