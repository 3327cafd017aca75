#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <oneapi/tbb/info.h>

#include <atomic>

#include "team.hpp"

namespace tapegrad {
namespace {

constinit std::atomic<int> chosen_thread_count = 0;

int core_count() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

}  // namespace

void set_num_threads(int count) {
  if (count < 1) fail("set_num_threads", "the count must be at least 1, not {}", count);
  chosen_thread_count = std::min(count, core_count());
}

int get_num_threads() {
  if (Team::is_working()) return 1;
  const int chosen = chosen_thread_count.load(std::memory_order_relaxed);
  return chosen == 0 ? core_count() : chosen;
}

void detail::run_in_parallel(int64_t count, int64_t most_parts, RangeBody call, const void* body) {
  const auto parts = static_cast<int>(std::min<int64_t>(get_num_threads(), most_parts));
  if (parts == 1) return call(body, 0, count);
  thread_local Team team(core_count());
  team.run(parts, count, call, body);
}

}  // namespace tapegrad
