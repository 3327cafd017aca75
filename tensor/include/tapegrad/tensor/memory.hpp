#pragma once

#include <cstddef>

namespace tapegrad {

/// Freed tensor memory is kept for reuse, up to this many bytes (512 MiB unless set).
void set_memory_cache_limit(size_t bytes);
/// Bytes waiting for reuse now.
size_t memory_cache_size();

namespace detail {

/// Memory from the cache, aligned to 64 bytes if at least that large. May throw std::bad_alloc.
void* allocate(size_t bytes);
void deallocate(void* block, size_t bytes) noexcept;

/// Lets containers and shared pointers draw on the same cache.
template <class T>
struct CachingAllocator {
  using value_type = T;
  CachingAllocator() = default;
  template <class U>
  CachingAllocator(const CachingAllocator<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(detail::allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { detail::deallocate(block, count * sizeof(T)); }
  bool operator==(const CachingAllocator&) const = default;
};

}  // namespace detail
}  // namespace tapegrad
