#pragma once

#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <unordered_map>

namespace tapegrad::detail {

/// From a tensor's `id()` to its place in a list that keeps the tensor alive.
using TensorIndex =
    std::unordered_map<const void*, uint32_t, std::hash<const void*>, std::equal_to<>,
                       CachingAllocator<std::pair<const void* const, uint32_t>>>;

}  // namespace tapegrad::detail
