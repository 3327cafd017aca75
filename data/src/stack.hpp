#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <numeric>

namespace tapegrad::data {

/// first, first + 1, ... short of `end`.
inline std::vector<int64_t> index_range(int64_t first, int64_t end) {
  std::vector<int64_t> indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

/// Room for `count` tensors like `first`, along a new first axis.
Tensor stack_for(int64_t count, const Tensor& first);

/// Copies `item` into entry `place`. Throws, calling it `name`, if it is unlike the others.
void put_in_stack(const Tensor& stack, int64_t place, const Tensor& item, std::string_view name);

}  // namespace tapegrad::data
