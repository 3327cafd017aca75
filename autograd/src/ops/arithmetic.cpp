#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>

#include "ops/promote.hpp"

namespace tapegrad {

using kernels::Binary;
using kernels::map;

Tensor operator+(const Operand& left, const Operand& right) {
  const auto [a, b] = promote(left, right);
  return record("add", map(Binary::add, a, b), wrt(a, std::identity()), wrt(b, std::identity()));
}

Tensor operator-(const Operand& left, const Operand& right) {
  const auto [a, b] = promote(left, right);
  return record("sub", map(Binary::sub, a, b), wrt(a, std::identity()),
                wrt(b, [](const Tensor& g) { return -g; }));
}

Tensor operator*(const Operand& left, const Operand& right) {
  const auto [a, b] = promote(left, right);
  return record("mul", map(Binary::mul, a, b), wrt(a, [b = b](const Tensor& g) { return g * b; }),
                wrt(b, [a = a](const Tensor& g) { return g * a; }));
}

Tensor operator/(const Operand& left, const Operand& right) {
  const auto [a, b] = promote(left, right, DType::f32);
  return record("div", map(Binary::div, a, b), wrt(a, [b = b](const Tensor& g) { return g / b; }),
                wrt(b, [b = b](const Tensor& g, const Tensor& y) { return -g * y / b; }));
}

Tensor operator-(const Tensor& x) {
  return record("neg", map(kernels::Unary::neg, x), wrt(x, [](const Tensor& g) { return -g; }));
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

Tensor& operator+=(Tensor& a, const Operand& b) { return repoint("+=", a, a + b); }
Tensor& operator-=(Tensor& a, const Operand& b) { return repoint("-=", a, a - b); }
Tensor& operator*=(Tensor& a, const Operand& b) { return repoint("*=", a, a * b); }
Tensor& operator/=(Tensor& a, const Operand& b) { return repoint("/=", a, a / b); }

}  // namespace tapegrad
