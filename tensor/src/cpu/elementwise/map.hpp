#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include "cpu/index/rows.hpp"

namespace tapegrad::cpu {

inline constexpr size_t most_map_inputs = 3;

/// Rows of `count` packed outputs. An input's step is 1, or 0 if one element serves a whole row.
struct MapBlock {
  std::array<Rows<const void>, most_map_inputs> inputs;
  void* output;
  int64_t rows, count;
};

using MapKernel = void (*)(const MapBlock&);

/// Applies `kernel` to broadcast inputs with any strides. `cost` is the work for one element,
/// counted in additions.
Tensor map_rows(std::string_view op, MapKernel kernel, DType result_type, int64_t cost,
                std::span<const Tensor* const> inputs);

}  // namespace tapegrad::cpu
