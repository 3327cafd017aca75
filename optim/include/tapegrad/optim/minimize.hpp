#pragma once

#include <tapegrad/autograd/grad.hpp>
#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct MinimizeOptions {
  /// If given, stop when a step changes f by less than this; at 0, only the limit stops it.
  /// Otherwise it stops at a minimum, by a test that does not depend on the units of f or x.
  std::optional<double> tolerance{};
  int64_t max_steps = 10'000;
  std::optional<Schedule> schedule{};
  /// Called with the start and with the point after each step. The tensor is the caller's to keep.
  std::function<void(const Tensor& point, double value)> on_point{};
};

/// Why `minimize` stopped.
enum class Stop {
  converged,   ///< at a minimum, or f changed by less than the tolerance, if one was given
  step_limit,  ///< `max_steps` were taken
  diverged,    ///< the next step led to where f, or the point itself, is not finite
};
std::string_view to_string(Stop stop);

/// The last point at which f was finite.
struct Minimum {
  Tensor point{};
  double value = 0;
  int64_t steps = 0;
  Stop stop = Stop::step_limit;
};

using OptimizerFactory = std::function<std::unique_ptr<Optimizer>(const NamedTensors& parameters)>;

/// Descends one-element `f` from a copy of `start`, with the optimizer that `make` returns.
/// Parameters that `f` captures count as constants.
Minimum minimize(const TensorFunction& f, const Tensor& start, const OptimizerFactory& make,
                 const MinimizeOptions& options = {});

/// The same with L-BFGS.
Minimum minimize(const TensorFunction& f, const Tensor& start, const MinimizeOptions& options = {});

/// The same with the rule named: `minimize<Adam>(f, start, {.lr = 0.1}, {.max_steps = 500})`.
template <std::derived_from<Optimizer> Chosen>
Minimum minimize(const TensorFunction& f, const Tensor& start,
                 const typename Chosen::Options& rule_options = {},
                 const MinimizeOptions& options = {}) {
  const OptimizerFactory make = [&](const NamedTensors& parameters) {
    return std::make_unique<Chosen>(parameters, rule_options);
  };
  return minimize(f, start, make, options);
}

}  // namespace tapegrad::optim
