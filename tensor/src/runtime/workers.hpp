#pragma once

#include <memory>

namespace tapegrad {

/// oneTBB's workers, in an arena that keeps our work apart from the program's other tasks.
class Workers {
 public:
  /// Room for one on each core but the caller's.
  Workers();
  ~Workers();

  /// Has a worker call `task(argument)` when one is free.
  void start(void (*task)(void*), void* argument);

  /// The cores that this process may use, or more if the program lets oneTBB run more threads.
  static int core_count();

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace tapegrad
