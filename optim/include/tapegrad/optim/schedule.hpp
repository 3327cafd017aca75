#pragma once

#include <tapegrad/tensor/shape.hpp>

#include <functional>
#include <limits>
#include <optional>

// Schedules count the steps of an optimizer, not epochs.
namespace tapegrad::optim {

struct PlateauOptions {
  double factor = 0.1;      ///< what each reduction multiplies the rate by
  int64_t patience = 10;    ///< reports without improvement that are let pass
  double threshold = 1e-4;  ///< the least improvement that counts, relative to the best so far
  int64_t cooldown = 0;     ///< reports that are let pass after a reduction
  double min_factor = 0;    ///< all reductions together go no lower
  bool maximize = false;    ///< whether a higher metric is better
};

/// How the learning rate changes during training. Give it to `Optimizer::set_schedule`.
struct Schedule {
  using Curve = std::function<double(int64_t step)>;

  /// A constant rate.
  Schedule() = default;
  /// Any function from the step, counted from 0, to a factor on the rate.
  template <std::invocable<int64_t> Function>
  Schedule(Function function) : factor(std::move(function)) {}

  Curve factor = [](int64_t /*step*/) { return 1.0; };
  /// If set, it stands in for the rule's `momentum` or `beta1`.
  Curve momentum;
  /// If set, the rate also falls when the metric given to `Optimizer::report` stops improving.
  std::optional<PlateauOptions> plateau;
};

/// Multiplies the rate by `gamma` after every `period` steps.
Schedule step_decay(Integer period, double gamma = 0.1);
/// Multiplies the rate by `gamma` after every step.
Schedule exponential(double gamma);
/// Half a cosine from 1 to `final_factor`, where it stays after `steps` steps.
Schedule cosine(Integer steps, double final_factor = 0);
/// Rises in a line for `steps` steps, and then begins `after`. It starts from `start_factor` times
/// the first rate of `after`, by default 1 / (steps + 1).
Schedule warmup(Integer steps, Schedule after = {}, std::optional<double> start_factor = {});
Schedule reduce_on_plateau(const PlateauOptions& options = {});

struct OneCycleOptions {
  double pct_start = 0.3;         ///< the share of the steps spent rising
  double div_factor = 25;         ///< the highest rate over the first
  double final_div_factor = 1e4;  ///< the first rate over the last
  bool cycle_momentum = false;    ///< whether momentum falls while the rate rises, and back
  double base_momentum = 0.85;
  double max_momentum = 0.95;
};

/// Up to the optimizer's rate and far down again, along two cosines.
Schedule one_cycle(Integer steps, const OneCycleOptions& options = {});

/// How far a schedule has come.
struct SchedulePosition {
  int64_t step = 0;
  double plateau_factor = 1;
  double best_metric = std::numeric_limits<double>::infinity();  ///< negated if higher is better
  int64_t bad_reports = 0;
  int64_t cooldown_left = 0;

  void report(double metric, const PlateauOptions& options);
};

}  // namespace tapegrad::optim
