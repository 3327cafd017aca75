#pragma once

#include <tapegrad/autograd/op.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>

namespace tapegrad {

/// Where a derivative is taken: at the operands a, b and c with the result y, whose gradient is g.
struct At {
  const Tensor &g, &a, &b, &c, &y;
};

/// An element-wise function with its derivatives. Plain ops and formulas both run on these.
struct Pointwise {
  /// Which of the tensors of an `At` the rules read.
  enum Keeps : uint8_t { nothing = 0, a = 1, b = 2, c = 4, y = 8 };

  template <std::same_as<Tensor>... Tensors>
  Tensor operator()(const Tensors&... operands) const {
    return apply(std::array{&operands...});
  }
  Tensor apply(Inputs operands) const;

  std::string_view name;
  kernels::Function function;
  int keeps = nothing;
  /// One for each operand, made of element-wise ops; null where no gradient flows.
  std::array<Tensor (*)(const At&), 3> rules{};
};

// Rules use these two rather than * and /. Where g is 0 they give 0, even at an infinite or NaN
// derivative, so the branch that `where` did not take cannot spoil a gradient.
Tensor times(const Tensor& g, const Tensor& derivative);
Tensor over(const Tensor& g, const Tensor& divisor);

/// The rule of an operand whose derivative is 1.
inline Tensor pass_on(const At& at) { return at.g; }

/// The conversion to `dtype`, which for a tensor of that dtype is a copy.
const Pointwise& conversion(DType dtype);

}  // namespace tapegrad
