#pragma once

#include <memory>

namespace tapegrad {

/// Where a thread pool gets its threads.
class Workers {
 public:
  virtual ~Workers() = default;

  /// Has a worker call `task(argument)` when one is free.
  virtual void start(void (*task)(void*), void* argument) = 0;
};

/// oneTBB's workers, in an arena that keeps our work apart from the program's other tasks.
std::unique_ptr<Workers> make_tbb_workers();

/// The most threads that an op can ever use: the cores that this process may run on, within its CPU
/// quota. A program that first lets oneTBB run more threads than there are cores gets that many.
int core_count();

/// The most threads that the program lets oneTBB run just now. It is 1 where oneTBB cannot be
/// used any more: in a forked child, and at the very end of the program.
int allowed_threads();

}  // namespace tapegrad
