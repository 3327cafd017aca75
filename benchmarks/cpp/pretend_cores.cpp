// Stands in for tensor/src/runtime/thread_pool.cpp, to show how work would split on a larger
// machine. An op's parts run in turn, and only the longest counts. Contention for memory is not
// modelled.

#include "pretend_cores.hpp"

#include "runtime/thread_pool.hpp"

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds handing_over{1};
bool in_part = false;
Clock::duration overlapped{};

}  // namespace

Clock::time_point bench::PretendClock::now() { return Clock::now() - overlapped; }

namespace tapegrad {

class ThreadPool::WorkerSlot {};

ThreadPool::ThreadPool(int /*threads*/, std::unique_ptr<Workers> /*workers*/) {}
ThreadPool::~ThreadPool() = default;

ThreadPool& ThreadPool::of_this_thread() {
  static ThreadPool pool(1, nullptr);
  return pool;
}

void ThreadPool::run(int parts, int64_t count, detail::RangeBody call, const void* body) {
  const Clock::time_point start = Clock::now();
  Clock::duration longest{};
  in_part = true;
  for (int i = 0; i < parts; ++i) {
    const Clock::time_point part_start = Clock::now();
    call(body, count * i / parts, count * (i + 1) / parts);
    longest = std::max(longest, Clock::now() - part_start);
  }
  in_part = false;
  overlapped += Clock::now() - start - longest - handing_over;
}

bool ThreadPool::leaves_to_caller() { return false; }
bool ThreadPool::is_in_task() { return in_part; }

}  // namespace tapegrad
