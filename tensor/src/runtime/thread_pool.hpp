#pragma once

#include <tapegrad/tensor/threads.hpp>

#include <memory>
#include <utility>
#include <vector>

#include "runtime/load_meter.hpp"
#include "runtime/sharing_trials.hpp"
#include "runtime/workers.hpp"

namespace tapegrad {

/// Shares the ops of one calling thread with workers.
///
/// A fresh oneTBB task for each op costs about 2 µs, as much as a small op. So a worker that has
/// done its task polls its slot for a moment, where the next task reaches it in a tenth of that,
/// and where it meets the same slice of each tensor again. The caller never waits for a worker to
/// arrive: it steals unclaimed tasks, so a busy machine slows it down but does not stall it.
class ThreadPool {
 public:
  /// For ops of up to `threads` parts. It must outlive the tasks that it gives to `workers`.
  ThreadPool(int threads, std::unique_ptr<Workers> workers);
  ~ThreadPool();

  /// The calling thread's pool. It outlives the thread and passes to a later one, because a worker
  /// may still be polling it.
  static ThreadPool& of_this_thread();

  /// Calls `call(body, begin, end)` on ranges that cover [0, count): `parts` equal ones, unless
  /// the caller is quicker alone or the program allows fewer threads.
  void run(int parts, int64_t count, detail::RangeBody call, const void* body);

  /// Says that the next op takes about this long on one thread, or longer.
  void expect(std::chrono::duration<double, std::micro> time) {
    if (time >= LoadMeter::heavy_backlog) load_.note_heavy();
  }

  /// Counts a short op that the caller then does whole, if such ops are not being shared now.
  bool leaves_to_caller();

  /// For tests: shares every op, and waits for a worker to take its second part. Returns what
  /// was set before.
  bool force_sharing(bool is_forced) { return std::exchange(is_forced_, is_forced); }

  /// Whether this thread is running a part of an op.
  static bool is_in_task();

 private:
  struct Task;
  class WorkerSlot;

  void share(const Task& whole, int parts);

  std::unique_ptr<Workers> workers_;
  std::vector<std::unique_ptr<WorkerSlot>> slots_;  // one for each thread but the caller
  SharingTrials trials_;
  LoadMeter load_;
  bool is_forced_ = false;
  ThreadPool* next_idle_ = nullptr;
};

/// For an op whose plan depends on the number of threads: how many to plan for, if it takes about
/// `cycles` on one. It must go on to call parallel_for if and only if that is more than 1.
int threads_for(double cycles);

}  // namespace tapegrad
