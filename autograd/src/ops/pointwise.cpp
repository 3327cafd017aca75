#include "ops/pointwise.hpp"

#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/record.hpp>

#include "formula/trace.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using enum Pointwise::Keeps;

class PointwiseRules final : public detail::OpRules {
 public:
  PointwiseRules(const Pointwise& op, Inputs operands) : op_(op) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if ((op.keeps & (Pointwise::a << i)) != 0) kept_[i] = *operands[i];
    }
  }

  bool reads_output() const override { return (op_.keeps & y) != 0; }

  void apply(const Backward& backward, std::span<Tensor> gradients) const override {
    const At at{backward.gradient, kept_[0], kept_[1], kept_[2], backward.output};
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (backward.wanted[i]) gradients[i] = op_.rules[i](at);
    }
  }

 private:
  const Pointwise& op_;
  std::array<Tensor, 3> kept_;
};

}  // namespace

Tensor Pointwise::apply(Inputs operands) const {
  if (detail::context.formula != nullptr && std::ranges::any_of(operands, &Tensor::is_placeholder))
    return detail::context.formula->add(*this, operands);

  Tensor result = kernels::map(function, operands);
  std::array<const Tensor*, 3> differentiable{};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (rules[i] != nullptr) differentiable[i] = operands[i];
  }
  detail::record_call<PointwiseRules>(
      {name, {&result, 1}, operands, {differentiable.data(), operands.size()}},
      [&] { return std::forward_as_tuple(*this, operands); });
  return result;
}

// Their own derivatives by g hold at g = 0 too, which `jvp` relies on.
Tensor times(const Tensor& g, const Tensor& derivative) {
  static constexpr Pointwise op{"mul_backward",
                                Binary::mul_backward,
                                a | b,
                                {[](const At& at) { return times(at.g, at.b); },
                                 [](const At& at) { return times(at.g, at.a); }}};
  return op(g, derivative);
}

Tensor over(const Tensor& g, const Tensor& divisor) {
  static constexpr Pointwise op{"div_backward",
                                Binary::div_backward,
                                b | y,
                                {[](const At& at) { return over(at.g, at.b); },
                                 [](const At& at) { return -over(times(at.g, at.y), at.b); }}};
  return op(g, divisor);
}

const Pointwise& conversion(DType dtype) {
  return *with_element_type(dtype, []<class T>() {
    static constexpr Pointwise op{"to", dtype_of<T>(), nothing, {pass_on}};
    return &op;
  });
}

}  // namespace tapegrad
