#include "cpu/elementwise/functions.hpp"

#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

using cpu::FunctionKernel;
using cpu::MapKernel;
using kernels::Binary;
using kernels::Comparison;
using kernels::Function;
using kernels::Ternary;
using kernels::Unary;
using kernels::Where;
using Operands = std::span<const Tensor* const>;

constexpr int64_t transcendental_cost = 6;

int64_t cost(Unary function) {
  using enum Unary;
  switch (function) {
    case neg:
    case abs:
    case sign:
    case relu:
    case round:
    case floor:
    case ceil:
    case hardsigmoid:
    case hardswish:
    case cube: return 1;
    default: return transcendental_cost;
  }
}

int64_t cost(Binary function) {
  using enum Binary;
  switch (function) {
    case pow:
    case remainder:
    case atan2:
    case logaddexp:
    case polygamma:
    case log_loss:
    case elu:
    case logistic_loss:
    case softplus_backward:
    case gelu_backward:
    case gelu_tanh_backward:
    case silu_backward: return transcendental_cost;
    default: return 1;
  }
}

int64_t cost(Ternary function) {
  return function == Ternary::elu_backward ? transcendental_cost : 1;
}

// The name that errors give the function.
std::string_view name(const Function& function) {
  if (const Binary* binary = std::get_if<Binary>(&function)) {
    switch (*binary) {
      case Binary::add: return "add";
      case Binary::sub: return "sub";
      case Binary::mul:
      case Binary::mul_backward: return "mul";
      case Binary::div:
      case Binary::div_backward: return "div";
      case Binary::minimum: return "minimum";
      case Binary::maximum: return "maximum";
      case Binary::pow: return "pow";
      case Binary::remainder: return "remainder";
      case Binary::atan2: return "atan2";
      case Binary::logaddexp: return "logaddexp";
      default: return "map";
    }
  }
  if (std::holds_alternative<Comparison>(function)) return "compare";
  if (std::holds_alternative<Where>(function)) return "where";
  return function == Function(Ternary::clamp) ? "clamp" : "map";
}

struct Finder {
  template <class Arithmetic>
  FunctionKernel operator()(Arithmetic function) const {
    if (is_floating(dtype)) return {cpu::floating_kernel(function, dtype), dtype, cost(function)};
    if (dtype == DType::boolean && Function(function) == Function(Unary::neg))
      fail("neg", "a bool tensor has no negative; use logical_not");
    if (dtype == DType::boolean && Function(function) == Function(Binary::sub))
      fail("sub", "bool tensors cannot be subtracted; use logical_xor or logical_not");
    if constexpr (!std::is_same_v<Arithmetic, Ternary>) {
      if (const MapKernel kernel = cpu::integer_kernel(function, dtype)) return {kernel, dtype, 2};
    }
    fail(name(function), "needs f32 or f64, but got {}; convert it with to(x, DType::f32)", dtype);
  }
  FunctionKernel operator()(Comparison function) const {
    return {cpu::comparison_kernel(function, first, dtype), DType::boolean, 1};
  }
  FunctionKernel operator()(Where /*function*/) const {
    return {cpu::where_kernel(dtype), dtype, 1};
  }
  FunctionKernel operator()(DType converted) const { return {nullptr, converted, 1}; }

  DType first, dtype;  // of the first and the last operand
};

[[gnu::always_inline]] inline FunctionKernel checked_kernel(const Function& function,
                                                            Operands operands) {
  const size_t arity = std::holds_alternative<Unary>(function)     ? 1
                       : std::holds_alternative<DType>(function)   ? 1
                       : std::holds_alternative<Ternary>(function) ? 3
                       : std::holds_alternative<Where>(function)   ? 3
                                                                   : 2;
  if (operands.size() != arity)
    fail(name(function), "it takes {} operands, not {}", arity, operands.size());
  const Tensor &first = *operands.front(), &last = *operands.back();
  const bool is_where = std::holds_alternative<Where>(function);
  if (is_where && first.dtype() != DType::boolean)
    fail("where", "the condition must be bool, not {}", first.dtype());
  for (const Tensor* x : operands.subspan(is_where ? 1 : 0)) {
    if (x->dtype() == last.dtype()) continue;
    const bool has_bytes = size_of(x->dtype()) == 1 || size_of(last.dtype()) == 1;
    if (!(std::holds_alternative<Comparison>(function) && has_bytes))
      require_same_dtype(name(function), *x, last);
  }
  return std::visit(Finder{first.dtype(), last.dtype()}, function);
}

}  // namespace

FunctionKernel cpu::find_kernel(Function function, DType first, DType last) {
  return std::visit(Finder{first, last}, function);
}

DType kernels::result_type(Function function, Operands operands) {
  return checked_kernel(function, operands).result_type;
}

Tensor kernels::map(Function function, Operands operands) {
  if (const Binary* binary = std::get_if<Binary>(&function); binary && operands.size() == 2) {
    // The commonest case needs no further checks.
    if (const DType dtype = operands[0]->dtype();
        is_floating(dtype) && dtype == operands[1]->dtype())
      return cpu::map_rows(name(function), cpu::floating_kernel(*binary, dtype), dtype,
                           cost(*binary), operands);
  }
  const auto [kernel, dtype, cost] = checked_kernel(function, operands);
  if (kernel == nullptr) return cast(*operands[0], dtype);
  return cpu::map_rows(name(function), kernel, dtype, cost, operands);
}

}  // namespace tapegrad
