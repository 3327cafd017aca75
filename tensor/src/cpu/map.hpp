#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <initializer_list>

namespace tapegrad::cpu {

/// Computes `count` packed outputs from as many packed elements of each input.
using RowKernel = void (*)(const void* const* inputs, void* output, int64_t count);

inline constexpr size_t most_map_inputs = 3;

/// Applies `kernel` to broadcast inputs with any strides, so that kernels need only handle packed
/// ones. `cost` is the work for one element, counted in additions.
Tensor map_rows(std::string_view op, RowKernel kernel, DType result_type, int64_t cost,
                std::initializer_list<const Tensor*> inputs);

}  // namespace tapegrad::cpu
