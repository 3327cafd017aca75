#pragma once

#include <algorithm>
#include <cstdint>

namespace tapegrad {

/// Sets the most threads that one op may use, for the whole program. The default, and the most, is
/// one for each core that the process may use. Results never depend on it.
void set_num_threads(int count);
/// The threads that an op of the calling thread may use now, under every limit.
int get_num_threads();

/// While it lives, the ops of this thread use at most `count` threads. Other threads keep theirs,
/// and an inner limit cannot raise an outer one.
class ThreadLimit {
 public:
  [[nodiscard]] explicit ThreadLimit(int count);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int outer_;
};

namespace detail {
using RangeBody = void (*)(const void* body, int64_t begin, int64_t end);
void run_in_parallel(int64_t count, int64_t most_parts, RangeBody call, const void* body);
}  // namespace detail

/// Calls `body(begin, end)` on ranges that together cover [0, count), one range a thread, and as
/// a rule the same range on the same thread each time. `grain` is how many items are worth a
/// thread: about a microsecond of work. The calling thread does it all inside another parallel_for,
/// and wherever that has proved quicker. The ranges vary with the thread count, so no result may
/// depend on where they end. Every range runs in the caller's floating-point mode, and inside its
/// `NoGrad` and evaluation scopes.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count <= 0) return;
  if (count < 2 * grain || count == 1) {
    body(int64_t{0}, count);
    return;
  }
  const detail::RangeBody call = [](const void* erased, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  };
  detail::run_in_parallel(count, count / std::max<int64_t>(grain, 1), call, &body);
}

/// The `grain` for items that each cost as much as a simple pass over `elements` elements.
constexpr int64_t grain_for(int64_t elements) {
  constexpr int64_t elements_worth_a_thread = 12288;
  return 1 + (elements_worth_a_thread - 1) / std::max<int64_t>(elements, 1);
}

}  // namespace tapegrad
