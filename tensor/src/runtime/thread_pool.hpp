#pragma once

#include <tapegrad/tensor/threads.hpp>

#include <memory>
#include <vector>

#include "runtime/sharing_trials.hpp"
#include "runtime/workers.hpp"

namespace tapegrad {

/// One calling thread and the oneTBB workers that help it.
///
/// A fresh oneTBB task for each op costs about 2 µs, as much as a small op. So a worker that has
/// done its part stays in its seat for a moment, where the next part reaches it in a tenth of that,
/// and where it meets the same slice of each tensor again. The caller never waits for a worker to
/// arrive: it does unclaimed parts itself, so a busy machine slows it down but does not stall it.
class Team {
 public:
  /// The calling thread's team. Teams outlive their threads and pass to later ones, because a
  /// worker may still be in its seat.
  static Team& of_this_thread();

  /// Calls `call(body, begin, end)` on ranges that cover [0, count): `parts` equal ones, unless
  /// the caller is quicker alone.
  void run(int parts, int64_t count, detail::RangeBody call, const void* body);

  /// Counts a short op that the caller then does whole, if such ops are not being shared now.
  bool leaves_to_caller();

  /// Whether this thread is inside such a call.
  static bool is_working();

 private:
  class Seat;
  class Lease;
  Team();

  Workers workers_;
  SharingTrials trials_;
  std::vector<std::unique_ptr<Seat>> seats_;  // one for each core but the caller's
  Team* next_idle_ = nullptr;
};

/// For an op whose plan depends on the number of threads: how many to plan for, if it takes about
/// `cycles` on one. It must go on to call parallel_for if and only if that is more than 1.
int threads_for(double cycles);

}  // namespace tapegrad
