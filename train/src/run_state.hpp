#pragma once

#include <tapegrad/train/history.hpp>

#include "tally.hpp"

namespace tapegrad {

/// What `fit` itself has to remember.
struct RunState {
  History history{};
  StepRecord last_step{};
  Tally this_epoch{};

  int64_t steps_per_record = 1;  ///< of `history.steps`
  double unrecorded_loss = 0;    ///< summed since the last of those

  double best_score = std::numeric_limits<double>::max();  ///< negated if higher is better
  NamedTensors best_weights{};

  int64_t epochs_done() const { return std::ssize(history.epochs); }
  void add_step(double seconds, double loss, double lr);
};

}  // namespace tapegrad
