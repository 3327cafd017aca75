#include <tapegrad/optim/schedule.hpp>

#include <numbers>

#include "checks.hpp"

namespace tapegrad::optim {
namespace {

// Half a cosine from `from` to `to`, `done` steps into `length`; then it stays at `to`.
double anneal(double from, double to, double done, double length) {
  if (done >= length) return to;
  return to + (from - to) * (1 + std::cos(std::numbers::pi * done / length)) / 2;
}

// From `first` to `middle` at step `turn`, and on to `last` at step `end`.
Schedule::Curve there_and_back(double first, double middle, double last, double turn, double end) {
  return [=](int64_t step) {
    const auto done = static_cast<double>(step);
    return done <= turn ? anneal(first, middle, done, turn)
                        : anneal(middle, last, done - turn, end - turn);
  };
}

// Holds the first value of `curve` for `steps` steps.
Schedule::Curve delayed(Schedule::Curve curve, int64_t steps) {
  return [curve = std::move(curve), steps](int64_t step) {
    return curve(std::max<int64_t>(step - steps, 0));
  };
}

}  // namespace

Schedule step_decay(Integer period, double gamma) {
  require_at_least("step_decay", "period", period, 1);
  require_non_negative("step_decay", "gamma", gamma);
  return [=](int64_t step) {
    const int64_t periods = step / period;
    return std::pow(gamma, periods);
  };
}

Schedule exponential(double gamma) {
  require_non_negative("exponential", "gamma", gamma);
  return step_decay(1, gamma);
}

Schedule cosine(Integer steps, double final_factor) {
  require_at_least("cosine", "steps", steps, 1);
  require_non_negative("cosine", "final_factor", final_factor);
  return [=](int64_t step) {
    return anneal(1, final_factor, static_cast<double>(step), static_cast<double>(steps));
  };
}

Schedule warmup(Integer steps, Schedule after, std::optional<double> start_factor) {
  require_at_least("warmup", "steps", steps, 0);
  const auto length = static_cast<double>(steps);
  const double start = start_factor.value_or(1 / (length + 1));
  require_non_negative("warmup", "start_factor", start);
  after.factor = [=, later = delayed(std::move(after.factor), steps)](int64_t step) {
    if (step >= steps) return later(step);
    return later(step) * std::lerp(start, 1.0, static_cast<double>(step) / length);
  };
  if (after.momentum) after.momentum = delayed(std::move(after.momentum), steps);
  return after;
}

Schedule one_cycle(Integer steps, const OneCycleOptions& options) {
  constexpr std::string_view op = "one_cycle";
  require_at_least(op, "steps", steps, 1);
  require_fraction(op, "pct_start", options.pct_start);
  require_positive(op, "div_factor", options.div_factor);
  require_positive(op, "final_div_factor", options.final_div_factor);
  require_fraction(op, "base_momentum", options.base_momentum);
  require_fraction(op, "max_momentum", options.max_momentum);

  const double turn = options.pct_start * static_cast<double>(steps) - 1;
  const double end = static_cast<double>(steps) - 1;
  const double first = 1 / options.div_factor;
  Schedule schedule = there_and_back(first, 1, first / options.final_div_factor, turn, end);
  if (options.cycle_momentum) {
    const double high = options.max_momentum;
    schedule.momentum = there_and_back(high, options.base_momentum, high, turn, end);
  }
  return schedule;
}

Schedule reduce_on_plateau(const PlateauOptions& options) {
  constexpr std::string_view op = "reduce_on_plateau";
  require_fraction(op, "factor", options.factor);
  require_at_least(op, "patience", options.patience, 0);
  require_fraction(op, "threshold", options.threshold);
  require_at_least(op, "cooldown", options.cooldown, 0);
  require_fraction(op, "min_factor", options.min_factor);
  Schedule schedule;
  schedule.plateau = options;
  return schedule;
}

void SchedulePosition::report(double metric, const PlateauOptions& options) {
  const double cost = options.maximize ? -metric : metric;
  const double to_beat = best_metric * (1 - std::copysign(options.threshold, best_metric));
  if (cost < to_beat) {
    best_metric = cost;
    bad_reports = 0;
  } else {
    ++bad_reports;
  }
  if (cooldown_left > 0) {
    --cooldown_left;
    bad_reports = 0;
  }
  if (bad_reports > options.patience) {
    plateau_factor = std::max(plateau_factor * options.factor, options.min_factor);
    cooldown_left = options.cooldown;
    bad_reports = 0;
  }
}

}  // namespace tapegrad::optim
