#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>

#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Comparison;

Tensor compare(Comparison function, const Operand& left, const Operand& right) {
  // As u8, a number such as 300 would wrap around.
  const bool widen = result_type(left, right) == DType::u8 && left.dtype() != right.dtype();
  const auto [a, b] = promote(left, right, widen ? DType::i64 : DType::boolean);
  return kernels::map(function, a, b);
}

}  // namespace

Tensor operator==(const Operand& a, const Operand& b) { return compare(Comparison::equal, a, b); }
Tensor operator!=(const Operand& a, const Operand& b) {
  return compare(Comparison::not_equal, a, b);
}
Tensor operator<(const Operand& a, const Operand& b) { return compare(Comparison::less, a, b); }
Tensor operator<=(const Operand& a, const Operand& b) {
  return compare(Comparison::less_equal, a, b);
}
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }

Tensor logical_and(const Tensor& a, const Tensor& b) { return compare(Comparison::both, a, b); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return compare(Comparison::either, a, b); }
Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return to(a, DType::boolean) != to(b, DType::boolean);
}
Tensor logical_not(const Tensor& x) { return x == false; }

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  const auto [a, b] = promote(if_true, if_false);
  return record("where", kernels::where(condition, a, b),
                wrt(a, [condition](const Tensor& g) { return where(condition, g, 0); }),
                wrt(b, [condition](const Tensor& g) { return where(condition, 0, g); }));
}

}  // namespace tapegrad
