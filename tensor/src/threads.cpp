#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <memory>

namespace tapegrad {
namespace {

constinit std::atomic<int> chosen_thread_count = 0;
thread_local constinit bool inside_parallel_for = false;

int core_count() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

// Each calling thread has an arena of its own, which keeps our work apart from its other tasks.
tbb::task_arena& arena_of_size(int threads) {
  thread_local std::unique_ptr<tbb::task_arena> arena;
  if (!arena || arena->max_concurrency() != threads) {
    arena = std::make_unique<tbb::task_arena>(threads);
  }
  return *arena;
}

struct InsideParallelFor {
  InsideParallelFor() { inside_parallel_for = true; }
  ~InsideParallelFor() { inside_parallel_for = false; }
};

}  // namespace

void set_num_threads(int count) {
  if (count < 1) fail("set_num_threads", "the count must be at least 1, not {}", count);
  chosen_thread_count = std::min(count, core_count());
}

int get_num_threads() {
  if (inside_parallel_for) return 1;
  const int chosen = chosen_thread_count.load(std::memory_order_relaxed);
  return chosen == 0 ? core_count() : chosen;
}

void detail::run_in_parallel(int64_t count, int64_t most_parts, RangeBody call, const void* body) {
  const int threads = get_num_threads();
  const int64_t parts = std::min<int64_t>(threads, most_parts);
  if (parts == 1) return call(body, 0, count);

  const auto run_parts = [&](const tbb::blocked_range<int64_t>& range) {
    const InsideParallelFor inside;
    call(body, count * range.begin() / parts, count * range.end() / parts);
  };
  arena_of_size(threads).execute([&] {
    tbb::parallel_for(tbb::blocked_range<int64_t>(0, parts), run_parts, tbb::static_partitioner());
  });
}

}  // namespace tapegrad
