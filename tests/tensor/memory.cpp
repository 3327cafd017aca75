#include <new>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

#ifndef MEMORY_CACHE_IS_OFF
TEST_CASE("a freed block waits in the memory cache, and the next tensor of its size gets it") {
  constexpr int64_t bytes = 1 << 20;
  set_memory_cache_limit(0);
  set_memory_cache_limit(size_t{512} << 20);
  Tensor first = Tensor::uninitialized({bytes}, DType::u8);
  const void* freed = first.data<uint8_t>().data();
  first = Tensor();
  CHECK(memory_cache_size() == bytes);
  const Tensor next = Tensor::uninitialized({bytes / 4}, DType::f32);
  CHECK(next.data<float>().data() == freed);
  CHECK(memory_cache_size() == 0);
}

TEST_CASE("the memory cache stays within its limit") {
  constexpr size_t limit = size_t{1} << 20;
  set_memory_cache_limit(limit);
  size_t most_held = 0;
  for (int64_t bytes = 20000; bytes < 4000000; bytes += bytes / 7) {
    Tensor::uninitialized({bytes}, DType::u8);
    most_held = std::max(most_held, memory_cache_size());
  }
  CHECK(most_held > limit / 2);
  CHECK(most_held <= limit);
  set_memory_cache_limit(0);
  CHECK(memory_cache_size() == 0);
  set_memory_cache_limit(size_t{512} << 20);
}
#endif

TEST_CASE("running out of memory is a std::bad_alloc, in a worker too") {
  const auto allocate_in_last_part = [] {
    parallel_for(2, 1, [](int64_t /*begin*/, int64_t end) {
      if (end == 2) zeros({int64_t{1} << 50});
    });
    return Tensor();
  };
  CHECK_THROWS_AS(with_threads(2, allocate_in_last_part), std::bad_alloc);
  CHECK_THROWS_AS(zeros({int64_t{1} << 62}), std::bad_alloc);
  CHECK_THROWS_WITH(zeros({250'000'000'000'000}), mentions("another 1000000000.0 MB"));
}
