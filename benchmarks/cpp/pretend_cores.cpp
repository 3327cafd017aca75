// Stands in for tensor/src/threads.cpp, to show how work would split on a larger machine. An op's
// parts run in turn, and only the longest counts. Contention for memory is not modelled.

#include "pretend_cores.hpp"

#include <tapegrad/tensor/threads.hpp>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds handing_over{1};
int cores = 1;
bool in_part = false;
Clock::duration overlapped{};

}  // namespace

Clock::time_point bench::PretendClock::now() { return Clock::now() - overlapped; }

void tapegrad::set_num_threads(int count) { cores = count; }
int tapegrad::get_num_threads() { return in_part ? 1 : cores; }

void tapegrad::detail::run_in_parallel(int64_t count, int64_t most_parts, RangeBody call,
                                       const void* body) {
  const int64_t parts = std::min<int64_t>(get_num_threads(), most_parts);
  if (parts == 1) return call(body, 0, count);
  const Clock::time_point start = Clock::now();
  Clock::duration longest{};
  in_part = true;
  for (int64_t i = 0; i < parts; ++i) {
    const Clock::time_point part_start = Clock::now();
    call(body, count * i / parts, count * (i + 1) / parts);
    longest = std::max(longest, Clock::now() - part_start);
  }
  in_part = false;
  overlapped += Clock::now() - start - longest - handing_over;
}
