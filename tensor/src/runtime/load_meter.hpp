#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace tapegrad {

/// Tells work that comes back to back from brief bursts with pauses between, such as one small
/// inference each millisecond.
///
/// A worker takes tens of microseconds to wake, and spins for hundreds before it sleeps again. A
/// brief burst is over before it can help, so after a few of those, workers are left asleep.
/// A burst lasts while ops fill a tenth of the time, and is heavy once they are 150 µs ahead of
/// that.
class LoadMeter {
 public:
  using Clock = std::chrono::steady_clock;

  /// Whether the latest bursts were all too brief to wake workers for.
  bool is_light() const { return bursts_since_heavy_ > 4 && latest_start_ >= no_light_before_; }

  /// Counts a shared op, and says whether to time it. Under heavy load, that is seldom.
  bool times_next(bool woke_workers) {
    if (woke_workers || ++ops_ % ops_between_looks == 0) is_heavy_ = false;
    return !is_heavy_;
  }

  /// Notes an op, the first of whose `parts` ran from `start` to `end`.
  void record(Clock::time_point start, Clock::time_point end, int parts) {
    backlog_ -= (start - latest_start_) / 10;
    latest_start_ = start;
    if (backlog_ <= Clock::duration::zero()) {
      backlog_ = {};
      ++bursts_since_heavy_;
    }
    backlog_ += (end - start) * parts;
    if (backlog_ < heavy_backlog) return;
    // A long op that finds the workers asleep loses its first part's time. Keep that negligible.
    no_light_before_ = std::max(no_light_before_, end + 50 * (end - start));
    note_heavy();
  }

  /// Notes an op of at least `heavy_backlog`.
  void note_heavy() {
    is_heavy_ = true;
    bursts_since_heavy_ = 0;
    backlog_ = {};
  }

  static constexpr std::chrono::microseconds heavy_backlog{150};

 private:
  static constexpr unsigned ops_between_looks = 1024;

  bool is_heavy_ = false;
  unsigned ops_ = 0;
  int64_t bursts_since_heavy_ = 0;
  Clock::duration backlog_{};
  Clock::time_point latest_start_, no_light_before_;
};

}  // namespace tapegrad
