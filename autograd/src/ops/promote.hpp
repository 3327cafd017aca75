#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

#include <utility>

namespace tapegrad {

/// Both operands as tensors of the dtype that they promote to, or of `least` if that is wider.
inline std::pair<Tensor, Tensor> promote(const Operand& a, const Operand& b,
                                         DType least = DType::boolean) {
  const DType dtype = promote_types(result_type(a, b), least);
  return {a.as(dtype), b.as(dtype)};
}

}  // namespace tapegrad
