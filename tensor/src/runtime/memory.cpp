#include <tapegrad/tensor/lifetime.hpp>
#include <tapegrad/tensor/memory.hpp>

#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>

namespace tapegrad {
namespace {

// A cache would hide stale pointers and overruns from AddressSanitizer.
#if defined(__SANITIZE_ADDRESS__)
constexpr bool under_sanitizer = true;
#elif defined(__has_feature)
constexpr bool under_sanitizer = __has_feature(address_sanitizer);
#else
constexpr bool under_sanitizer = false;
#endif

constexpr size_t cache_line = 64;
constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t largest_block = size_t{1} << 46;

// Blocks come in multiples of a cache line up to 512 bytes, then in eight sizes to each doubling.
struct SizeClass {
  explicit constexpr SizeClass(size_t wanted) {
    const size_t last_byte = std::max<size_t>(wanted, 1) - 1;
    const int shift = last_byte < 1024 ? 6 : static_cast<int>(std::bit_width(last_byte)) - 4;
    index = static_cast<size_t>(shift - 6) * 8 + (last_byte >> shift);
    bytes = ((last_byte >> shift) + 1) << shift;
  }
  size_t index = 0;
  size_t bytes = 0;
};

void* allocate_from_system(size_t bytes) {
  void* block = nullptr;
  const bool huge = bytes >= huge_page;
  if (posix_memalign(&block, huge ? huge_page : cache_line, bytes) != 0) return nullptr;
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

// Freed blocks of one size, linked through their own first bytes. The newest is reused first,
// since it is the likeliest still to be in the processor's cache.
struct FreeList {
  struct Block {
    Block* next;
  };
  void push(void* memory) { newest = new (memory) Block{newest}; }
  Block* pop() {
    Block* block = newest;
    if (block != nullptr) newest = block->next;
    return block;
  }
  Block* newest = nullptr;
};

template <size_t largest>
struct Cache {
  void* take(SizeClass size) {
    void* block = lists[size.index].pop();
    if (block != nullptr) held -= size.bytes;
    return block;
  }
  void give(void* block, SizeClass size) {
    lists[size.index].push(block);
    held += size.bytes;
  }
  void clear() {
    for (FreeList& list : lists) {
      while (void* block = list.pop()) std::free(block);
    }
    held = 0;
  }
  std::array<FreeList, SizeClass(largest).index + 1> lists{};
  size_t held = 0;
};

// Small blocks stay with their thread and need no lock. The limit is zero until the thread's first
// allocation, and again after its cleanup.
constexpr size_t largest_small_block = 16384;
thread_local constinit Cache<largest_small_block> small_blocks;
thread_local constinit size_t small_limit = 0;

void open_small_cache() {
  const auto close = [](void* /*unused*/) {
    small_limit = 0;
    small_blocks.clear();
  };
  detail::at_thread_exit(close, nullptr);
  small_limit = size_t{4} << 20;
}

constinit std::mutex large_mutex;
constinit Cache<largest_block> large_blocks;
constinit size_t large_limit = under_sanitizer ? 0 : size_t{512} << 20;

// A forked child must not inherit the lock from a thread that it does not have.
[[gnu::constructor]] void lock_around_forks() {
  const auto unlock = [] { large_mutex.unlock(); };
  pthread_atfork([] { large_mutex.lock(); }, unlock, unlock);
}

void* take_cached(SizeClass size) {
  if (size.bytes <= largest_small_block) return small_blocks.take(size);
  const std::lock_guard lock(large_mutex);
  return large_blocks.take(size);
}

// A std::bad_alloc, as every container throws, with a message that takes no memory to make.
class OutOfMemory final : public std::bad_alloc {
 public:
  explicit OutOfMemory(size_t bytes) {
    fmt::format_to_n(message_.data(), message_.size() - 1,
                     "no memory left for another {:.1f} MB; try smaller batches, layers or data",
                     static_cast<double>(bytes) / 1e6);
  }
  const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 96> message_{};
};

[[gnu::noinline]] void* allocate_fresh(size_t bytes) {
  if (small_limit == 0 && !under_sanitizer) open_small_cache();
  if (void* block = allocate_from_system(bytes)) return block;
  const std::lock_guard lock(large_mutex);
  large_blocks.clear();
  if (void* block = allocate_from_system(bytes)) return block;
  throw OutOfMemory(bytes);
}

[[gnu::noinline]] void* allocate_any(size_t bytes) {
  if (bytes > largest_block) throw OutOfMemory(bytes);
  const SizeClass size(bytes);
  if (void* block = take_cached(size)) return block;
  return allocate_fresh(under_sanitizer ? bytes : size.bytes);
}

[[gnu::noinline]] void deallocate_any(void* block, size_t bytes) noexcept {
  const SizeClass size(bytes);
  if (size.bytes <= largest_small_block) {
    if (small_blocks.held + size.bytes <= small_limit) return small_blocks.give(block, size);
  } else {
    const std::lock_guard lock(large_mutex);
    if (size.bytes <= large_limit) {
      // A full cache holds the sizes of earlier work, so start it afresh.
      if (large_blocks.held + size.bytes > large_limit) large_blocks.clear();
      return large_blocks.give(block, size);
    }
  }
  std::free(block);
}

}  // namespace

// Each op asks for a few blocks of a few cache lines, so those take a path without any calls.
void* detail::allocate(size_t bytes) {
  if (bytes - 1 < 8 * cache_line) {
    if (void* block = small_blocks.take(SizeClass(bytes))) return block;
  }
  return allocate_any(bytes);
}

void detail::deallocate(void* block, size_t bytes) noexcept {
  if (bytes - 1 < 8 * cache_line && small_blocks.held + 8 * cache_line <= small_limit)
    return small_blocks.give(block, SizeClass(bytes));
  deallocate_any(block, bytes);
}

void set_memory_cache_limit(size_t bytes) {
  const std::lock_guard lock(large_mutex);
  large_limit = under_sanitizer ? 0 : bytes;
  if (large_blocks.held > large_limit) large_blocks.clear();
}

size_t memory_cache_size() {
  const std::lock_guard lock(large_mutex);
  return large_blocks.held;
}

}  // namespace tapegrad
