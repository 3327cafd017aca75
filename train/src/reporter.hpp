#pragma once

#include <tapegrad/train/fit.hpp>
#include <tapegrad/train/progress.hpp>

#include "run_state.hpp"

namespace tapegrad {

/// Tells the user how `fit` is getting on, unless it was asked to be quiet or is not rank 0.
class Reporter {
 public:
  using Clock = ProgressBar::Clock;

  Reporter(const FitOptions& options, const RunState& state, int64_t total_steps);

  void after_step(Clock::time_point now);
  void after_epoch();
  void say(std::string_view line);
  void warn(std::string_view line);

 private:
  std::string epoch_label(int64_t epoch) const;
  std::string samples_per_second() const;
  std::string time_left() const;

  const FitOptions& options_;
  const bool quiet_;
  const RunState& state_;
  int64_t total_steps_;
  ProgressBar bar_;
  // The first step of this process. What comes before it, such as loading, says nothing of the
  // pace.
  int64_t first_step_ = 0;
  Clock::time_point first_step_at_;
};

}  // namespace tapegrad
