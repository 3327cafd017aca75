#pragma once

#include <tapegrad/tensor/threads.hpp>

#include "cpu/simd/access.hpp"

namespace tapegrad::cpu {

/// A row-major tensor whose element i is `element.operator()<T>(i)`.
template <class Element>
Tensor generate(const Shape& shape, DType dtype, const Element& element) {
  Tensor result = Tensor::uninitialized(shape, dtype);
  with_element_type(dtype, [&]<class T>() {
    T* const elements = output<T>(result);
    parallel_for(result.numel(), grain_for(1), [&](int64_t begin, int64_t end) {
      // Local copies, which the compiler knows the stores cannot change.
      const Element local = element;
      T* const out = elements;
      for (int64_t i = begin; i < end; ++i) out[i] = local.template operator()<T>(i);
    });
  });
  return result;
}

}  // namespace tapegrad::cpu
