#pragma once

#include <tapegrad/tensor/kernels/update.hpp>

namespace tapegrad::cpu {

/// An UpdateTask as packed arrays.
struct UpdateArrays {
  kernels::UpdateSettings settings;  ///< a copy, so that another core fetches it with the rest
  DType dtype;
  int64_t count;
  void* weight;
  const void* gradient;
  std::array<void*, kernels::most_slots> slots;
};

/// Updates elements [begin, end).
void update_run(const UpdateArrays& arrays, int64_t begin, int64_t end);

}  // namespace tapegrad::cpu
