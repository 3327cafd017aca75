#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <atomic>

#include "runtime/thread_pool.hpp"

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

int threads_for(double cycles) {
  constexpr double worth_a_thread = 3000, always_worth_sharing = 200'000;
  if (cycles < 2 * worth_a_thread) return 1;
  const auto threads =
      static_cast<int>(std::min<double>(get_num_threads(), cycles / worth_a_thread));
  const bool may_stay = threads > 1 && cycles < always_worth_sharing;
  return may_stay && Team::of_this_thread().leaves_to_caller() ? 1 : threads;
}

void detail::run_in_parallel(int64_t count, int64_t most_parts, RangeBody call, const void* body) {
  const auto parts = static_cast<int>(std::min<int64_t>(get_num_threads(), most_parts));
  if (parts == 1) return call(body, 0, count);
  Team::of_this_thread().run(parts, count, call, body);
}

}  // namespace tapegrad
