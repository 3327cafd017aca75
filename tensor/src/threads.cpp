#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <atomic>

#include "team.hpp"

namespace tapegrad {
namespace {

constinit std::atomic<int> chosen_thread_count = 0;
}  // namespace

void set_num_threads(int count) {
  if (count < 1) fail("set_num_threads", "the count must be at least 1, not {}", count);
  chosen_thread_count = std::min(count, Workers::core_count());
}

int get_num_threads() {
  if (Team::is_working()) return 1;
  const int chosen = chosen_thread_count.load(std::memory_order_relaxed);
  return chosen == 0 ? Workers::core_count() : chosen;
}

void detail::run_in_parallel(int64_t count, int64_t most_parts, RangeBody call, const void* body) {
  const auto parts = static_cast<int>(std::min<int64_t>(get_num_threads(), most_parts));
  if (parts == 1) return call(body, 0, count);
  Team::of_this_thread().run(parts, count, call, body);
}

}  // namespace tapegrad
