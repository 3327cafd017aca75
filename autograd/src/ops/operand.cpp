#include <tapegrad/autograd/ops/operand.hpp>
#include <tapegrad/tensor/create.hpp>

#include "ops/pointwise.hpp"

namespace tapegrad {

Tensor Operand::as(DType dtype) const {
  return is_number() ? full({}, number_, dtype) : to(*tensor_, dtype);
}

DType result_type(const Operand& a, const Operand& b) {
  if (a.dtype() == b.dtype()) return a.dtype();
  const auto rank = [](const Operand& x) {
    return x.is_number() ? 0 : x.tensor()->dim() == 0 ? 1 : 2;
  };
  const auto kind = [](const Operand& x) {
    return is_floating(x.dtype()) ? 2 : x.dtype() == DType::boolean ? 0 : 1;
  };
  if (kind(a) == kind(b) && rank(a) != rank(b)) return rank(a) > rank(b) ? a.dtype() : b.dtype();
  return promote_types(a.dtype(), b.dtype());
}

Tensor to(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : conversion(dtype)(x); }

Tensor to_floating(const Tensor& x) { return to(x, promote_types(x.dtype(), DType::f32)); }

}  // namespace tapegrad
