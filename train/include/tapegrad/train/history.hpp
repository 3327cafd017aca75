#pragma once

#include <tapegrad/train/metrics.hpp>

// Times count training alone, from the start of the run: no validation, callbacks or saving.
namespace tapegrad {

struct StepRecord {
  int64_t step = 0;  ///< steps taken so far
  double seconds = 0;
  double loss = 0;
  double lr = 0;
};

struct EpochRecord {
  int64_t epoch = 0;  ///< from 1
  int64_t step = 0;   ///< steps taken so far
  double seconds = 0;
  double lr = 0;        ///< of its last step
  Scores train{};       ///< over its batches, as they were trained on
  Scores validation{};  ///< at its end; of no samples without validation data
};

/// Why `fit` returned.
enum class Ending {
  completed,
  no_improvement,  ///< `patience` ran out
  stopped,         ///< by `stop_when`
  interrupted,     ///< by Ctrl-C or SIGTERM
};

struct History {
  static constexpr size_t max_step_records = 2048;

  /// The loss curve. A record for each step, until there would be more than `max_step_records`;
  /// then for every second step, every fourth and so on, with the mean loss since the one before.
  std::vector<StepRecord> steps{};
  std::vector<EpochRecord> epochs{};
  int64_t best_epoch = 0;  ///< by the monitored score, from 1
  Ending ending = Ending::completed;
};

}  // namespace tapegrad
