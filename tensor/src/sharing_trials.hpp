#pragma once

#include <algorithm>
#include <chrono>

namespace tapegrad {

/// Decides whether a stream of short ops is shared among threads.
///
/// An op of a few microseconds gains less than it may lose by moving data between cores, and no
/// rule foresees which: it depends on the ops around it, and on where the cores lie. So now and
/// then one round of ops goes the other way, and the quicker way is kept. Results are the same.
class SharingTrials {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr int ops_in_round = 128;

  /// Counts an op, and says whether to share it. It calls `now` once a round.
  template <class Now>
  bool shares_next(const Now& now) {
    if (++ops_ == ops_in_round) end_round(now());
    return sharing_;
  }

  /// Whether an op that was not to be shared may take until `finish`. If that makes the round far
  /// longer than usual, the work has changed or the trial has failed, and sharing resumes.
  bool allows(Clock::time_point finish) {
    if (finish - round_start_ <= 2 * usual_) return true;
    settle(true, stage_ == Stage::settled);
    return false;
  }

 private:
  enum class Stage { settled, warming_up, on_trial };
  static constexpr std::chrono::microseconds longest_round{40 * ops_in_round};
  static constexpr int fewest_rounds = 4, most_rounds = 256;

  void end_round(Clock::time_point now) {
    const Clock::duration took = now - round_start_;
    round_start_ = now;
    ops_ = 0;
    if (stage_ == Stage::warming_up) {
      stage_ = Stage::on_trial;
    } else if (stage_ == Stage::on_trial) {
      const bool wins = sharing_ ? took < usual_ : took < usual_ * 0.97;
      if (wins) usual_ = took;
      settle(wins == sharing_, wins);
    } else {
      // The quickest of the last three, as an interruption may lengthen any one.
      usual_ = --rounds_left_ >= 2 ? took : std::min(usual_, took);
      if (rounds_left_ > 0) return;
      if (sharing_ && usual_ > longest_round) return settle(true, false);
      stage_ = Stage::warming_up;
      sharing_ = !sharing_;
    }
  }

  // A change is checked again soon, and a choice that holds ever more rarely.
  void settle(bool sharing, bool is_change) {
    stage_ = Stage::settled;
    sharing_ = sharing;
    rounds_left_ = interval_ = is_change ? fewest_rounds : std::min(4 * interval_, most_rounds);
  }

  Stage stage_ = Stage::settled;
  bool sharing_ = true;
  int ops_ = 0, interval_ = 16, rounds_left_ = interval_;
  Clock::time_point round_start_;
  Clock::duration usual_{};
};

}  // namespace tapegrad
