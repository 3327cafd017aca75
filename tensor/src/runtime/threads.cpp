#include <tapegrad/tensor/context.hpp>
#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <atomic>
#include <limits>

#include "runtime/thread_pool.hpp"

namespace tapegrad {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

constinit std::atomic<int> chosen_thread_count = std::numeric_limits<int>::max();

int within_thread_limit(int count) {
  const int limit = detail::context.settings.thread_limit;
  return limit == 0 ? count : std::min(count, limit);
}

// All limits but oneTBB's. Asking for that takes a lock that all threads share, so it is put off
// until an op is really to be shared.
int wanted_threads() {
  if (ThreadPool::is_in_task()) return 1;
  return within_thread_limit(
      std::min(chosen_thread_count.load(std::memory_order_relaxed), core_count()));
}

void check_count(std::string_view op, int count) {
  if (count < 1) fail(op, "the count must be at least 1, not {}", count);
}

}  // namespace

void set_num_threads(int count) {
  check_count("set_num_threads", count);
  chosen_thread_count = count;
}

int get_num_threads() {
  const int wanted = wanted_threads();
  return wanted == 1 ? 1 : std::min(wanted, allowed_threads());
}

ThreadLimit::ThreadLimit(int count) : outer_(detail::context.settings.thread_limit) {
  check_count("ThreadLimit", count);
  detail::context.settings.thread_limit = within_thread_limit(count);
}

ThreadLimit::~ThreadLimit() { detail::context.settings.thread_limit = outer_; }

int threads_for(double cycles) {
  constexpr double worth_a_thread = 3000, always_worth_sharing = 200'000;
  constexpr double cycles_a_microsecond = 3000;
  if (cycles < 2 * worth_a_thread) return 1;
  const auto threads =
      static_cast<int>(std::min<double>(wanted_threads(), cycles / worth_a_thread));
  if (threads == 1) return 1;
  ThreadPool& pool = ThreadPool::of_this_thread();
  if (cycles < always_worth_sharing && pool.leaves_to_caller()) return 1;
  pool.expect(Microseconds(cycles / cycles_a_microsecond));
  return std::min(threads, allowed_threads());
}

void detail::run_in_parallel(int64_t count, int64_t most_parts, RangeBody call, const void* body) {
  const auto parts = static_cast<int>(std::min<int64_t>(wanted_threads(), most_parts));
  if (parts == 1) return call(body, 0, count);
  ThreadPool& pool = ThreadPool::of_this_thread();
  pool.expect(Microseconds(most_parts));  // a grain is about a microsecond of work
  pool.run(parts, count, call, body);
}

}  // namespace tapegrad
