#pragma once

#include "engine/recording.hpp"

// The list of a thread's open tapes, which starts at `context.tapes`.
namespace tapegrad::detail {

void open_tape(const std::shared_ptr<Recording>& recording);
/// Any thread may close a tape. Its own thread then drops it from the list.
void close_tape(Recording& recording);

/// Adds `change` to that count in this thread's tapes whose serials lie in [first, last].
void change_count(int Recording::*count, uint64_t first, uint64_t last, int change);

/// While it lives, those tapes record nothing. Unlike NoGrad it makes no constants: to a paused
/// tape, the results are stray.
class Pause {
 public:
  Pause(uint64_t first, uint64_t last) : first_(first), last_(last) {
    change_count(&Recording::pauses, first_, last_, 1);
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { change_count(&Recording::pauses, first_, last_, -1); }

 private:
  uint64_t first_, last_;
};

}  // namespace tapegrad::detail
