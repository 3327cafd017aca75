#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/parameter.hpp>

#include "ops/pointwise.hpp"
#include "ops/promote.hpp"

namespace tapegrad {

using kernels::Binary;
using enum Pointwise::Keeps;

namespace {

Tensor apply_promoted(const Pointwise& op, const Operand& left, const Operand& right,
                      DType least = DType::boolean) {
  // The commonest case is spared copies of the handles.
  if (!left.is_number() && !right.is_number() && left.dtype() == right.dtype() &&
      is_floating(left.dtype())) {
    return op(*left.tensor(), *right.tensor());
  }
  const auto [first, second] = promote(left, right, least);
  return op(first, second);
}

}  // namespace

Tensor operator+(const Operand& left, const Operand& right) {
  static constexpr Pointwise op{"add", Binary::add, nothing, {pass_on, pass_on}};
  return apply_promoted(op, left, right);
}

Tensor operator-(const Operand& left, const Operand& right) {
  static constexpr Pointwise op{
      "sub", Binary::sub, nothing, {pass_on, [](const At& at) { return -at.g; }}};
  return apply_promoted(op, left, right);
}

Tensor operator*(const Operand& left, const Operand& right) {
  static constexpr Pointwise op{"mul",
                                Binary::mul,
                                a | b,
                                {[](const At& at) { return times(at.g, at.b); },
                                 [](const At& at) { return times(at.g, at.a); }}};
  return apply_promoted(op, left, right);
}

Tensor operator/(const Operand& left, const Operand& right) {
  static constexpr Pointwise op{"div",
                                Binary::div,
                                b | y,
                                {[](const At& at) { return over(at.g, at.b); },
                                 [](const At& at) { return -times(over(at.g, at.b), at.y); }}};
  return apply_promoted(op, left, right, DType::f32);
}

Tensor operator-(const Tensor& x) {
  static constexpr Pointwise op{
      "neg", kernels::Unary::neg, nothing, {[](const At& at) { return -at.g; }}};
  return op(x);
}

namespace {
Tensor& repoint(std::string_view op, Tensor& handle, Tensor result) {
  if (is_parameter(handle)) {
    fail(op,
         "this would replace a parameter by a new tensor. To change the parameter, write "
         "assign(w, w - step); to compute with it, write y = w - step");
  }
  return handle = std::move(result);
}
}  // namespace

Tensor& operator+=(Tensor& x, const Operand& other) { return repoint("+=", x, x + other); }
Tensor& operator-=(Tensor& x, const Operand& other) { return repoint("-=", x, x - other); }
Tensor& operator*=(Tensor& x, const Operand& other) { return repoint("*=", x, x * other); }
Tensor& operator/=(Tensor& x, const Operand& other) { return repoint("/=", x, x / other); }

}  // namespace tapegrad
