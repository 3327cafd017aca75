#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace tapegrad {

/// How long a worker polls for its next task before it goes to sleep: twice the longest pause
/// between the tasks of the latest burst. So it outwaits the serial parts of a training step, but
/// leaves soon after a request whose ops come back to back.
class LingerTime {
 public:
  using Duration = std::chrono::steady_clock::duration;

  Duration get() const {
    return std::clamp(2 * std::max(in_this_burst_, in_last_burst_), shortest, longest);
  }

  /// Notes a pause between two tasks, whether the worker polled or slept through it.
  void note_pause(Duration pause) {
    // Twice the longest wait, as a pause that was slept through includes the time to wake.
    if (pause > 2 * longest) {
      in_last_burst_ = std::exchange(in_this_burst_, {});
    } else {
      in_this_burst_ = std::max(in_this_burst_, pause);
    }
  }

 private:
  static constexpr Duration shortest = std::chrono::microseconds(20);
  static constexpr Duration longest = std::chrono::microseconds(200);

  Duration in_this_burst_{}, in_last_burst_{};  // the longest pauses
};

}  // namespace tapegrad
