#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace tapegrad {

/// Shows on stderr how far some work has come: on a terminal as one line that is redrawn in place,
/// and elsewhere as a log line now and then.
class ProgressBar {
 public:
  using Clock = std::chrono::steady_clock;

  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Whether it is time to `show` again. Cheap enough to ask at every step.
  bool due(Clock::time_point now = Clock::now()) const { return now >= next_; }
  /// `fraction` is in 0..1.
  void show(std::string_view label, double fraction, std::string_view details);
  /// Makes way for other output, until the next `show`.
  void clear();

 private:
  void wait_from_now();

  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point next_;
};

/// Such as "0.8s", "42s", "3m07s" or "2h05m".
std::string format_duration(double seconds);

}  // namespace tapegrad
