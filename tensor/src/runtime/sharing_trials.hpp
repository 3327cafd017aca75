#pragma once

#include <algorithm>
#include <array>
#include <chrono>

namespace tapegrad {

/// Decides whether a stream of short ops is shared among threads.
///
/// An op of a few microseconds gains less than it may lose by moving data between cores, and no
/// rule foresees which: it depends on the ops around it, and on where the cores lie. So now and
/// then a round of ops goes the other way, and the quicker way is kept. Results are the same.
class SharingTrials {
 public:
  using Clock = std::chrono::steady_clock;

  /// Counts an op, and says whether to share it. It seldom calls `now`.
  template <class Now>
  bool shares_next(const Now& now) {
    if (++ops_ % ops_between_looks == 0) end_round_if_due(now());
    return sharing_;
  }

  bool is_sharing() const { return sharing_; }

  /// Whether the caller may also do the rest of an op that was not to be shared, now that the first
  /// of its `parts` has run from `start` to `now`. If not, sharing resumes.
  bool allows_rest(Clock::time_point start, Clock::time_point now, int parts) {
    const Clock::duration whole = (now - start) * parts;
    if (whole > std::max(longest_short_op, 8 * usual())) {
      // More long ops may follow, so share until what this one has lost is negligible.
      no_trial_before_ = now + 50 * (now - start);
      settle(true, latest_.size());
    } else if (on_trial_ &&
               start + whole - round_start_ > 2 * usual() * (ops_ + ops_between_looks)) {
      settle(true, after_clear_win());
    }
    return !sharing_;
  }

 private:
  using Pace = std::chrono::duration<double, std::micro>;  // from one op to the next

  static constexpr int ops_between_looks = 48;  // whole steps, for most small models
  static constexpr std::chrono::microseconds shortest_round{400};
  static constexpr Pace longest_short_op{150};
  static constexpr size_t fewest_rounds = 16;

  // The quickest of the latest rounds, as an interruption may lengthen any one.
  Pace usual() const { return std::ranges::min(latest_); }

  void end_round_if_due(Clock::time_point now) {
    if (now - round_start_ < shortest_round) return;
    const Pace pace = Pace(now - round_start_) / ops_;
    round_start_ = now;
    ops_ = 0;
    ++rounds_;
    on_trial_ ? judge_trial(pace) : note_round(pace);
  }

  void note_round(Pace pace) {
    latest_[rounds_ % latest_.size()] = pace;
    const bool has_changed = usual() > 1.3 * when_settled_ || 1.3 * usual() < when_settled_;
    if (rounds_ < (has_changed ? fewest_rounds : interval_)) return;
    if (sharing_ && (usual() > longest_short_op || round_start_ < no_trial_before_)) return;
    on_trial_ = true;
    rounds_ = 0;
    sharing_ = !sharing_;
  }

  // The first round on trial may only warm the caches, or wake the workers.
  void judge_trial(Pace pace) {
    best_on_trial_ = rounds_ == 1 ? pace : std::min(best_on_trial_, pace);
    if (best_on_trial_ < (sharing_ ? 1 : 0.97) * usual()) {
      latest_.fill(best_on_trial_);
      settle(sharing_, fewest_rounds);
    } else if (!sharing_ && rounds_ > 1 && best_on_trial_ > 1.25 * usual()) {
      settle(true, after_clear_win());
    } else if (rounds_ == latest_.size()) {
      settle(!sharing_, after_narrow_win());
    }
  }

  // A choice that holds is checked ever more rarely.
  size_t after_clear_win() const { return std::min<size_t>(8 * interval_, 2048); }
  size_t after_narrow_win() const { return std::min<size_t>(2 * interval_, 128); }

  void settle(bool sharing, size_t interval) {
    on_trial_ = false;
    sharing_ = sharing;
    when_settled_ = usual();
    interval_ = interval;
    rounds_ = 0;
  }

  bool sharing_ = true, on_trial_ = false;
  int ops_ = 0;                      // in this round
  size_t rounds_ = 0;                // since a trial began or ended
  size_t interval_ = fewest_rounds;  // between trials
  Clock::time_point round_start_, no_trial_before_;
  std::array<Pace, 4> latest_{};
  Pace when_settled_{}, best_on_trial_{};
};

}  // namespace tapegrad
