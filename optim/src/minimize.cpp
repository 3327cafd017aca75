#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/optim/lbfgs.hpp>
#include <tapegrad/optim/minimize.hpp>

#include "checks.hpp"
#include "convergence.hpp"

namespace tapegrad::optim {
namespace {

Evaluation evaluate_at(const TensorFunction& f, const Tensor& x) {
  Tape tape({.track_parameters = false});
  tape.watch(x);
  const Tensor value = f(x);
  Gradients gradients = tape.gradients(value);
  return {value.item<double>(), std::move(gradients)};
}

// Zero times an infinity is NaN.
bool is_all_finite(const Tensor& x) { return sum(x * 0).item<double>() == 0; }

}  // namespace

std::string_view to_string(Stop stop) {
  switch (stop) {
    case Stop::converged: return "converged";
    case Stop::step_limit: return "reached the step limit";
    case Stop::diverged: break;
  }
  return "diverged";
}

Minimum minimize(const TensorFunction& f, const Tensor& start, const OptimizerFactory& make,
                 const MinimizeOptions& options) {
  constexpr std::string_view op = "minimize";
  require_floating(op, start);
  require_non_negative(op, "tolerance", options.tolerance.value_or(0));
  require_at_least(op, "max_steps", options.max_steps, 0);

  const NoGrad no_grad;
  const Tensor x = parameter(start);
  const NamedTensors parameters{{"x", x}};
  const std::unique_ptr<Optimizer> optimizer = make ? make(parameters) : nullptr;
  if (!optimizer) fail(op, "the factory gave no optimizer");
  if (options.schedule) optimizer->set_schedule(*options.schedule);

  const Objective objective = [&] { return evaluate_at(f, x); };
  Evaluation here = objective();
  if (!std::isfinite(here.loss)) fail(op, "f is {} at the start", here.loss);
  Minimum result{.point = clone(x), .value = here.loss};
  if (options.on_point) options.on_point(result.point, result.value);
  Convergence convergence(x, here);

  while (result.steps < options.max_steps && result.stop == Stop::step_limit) {
    optimizer->report(here.loss);
    std::optional<Evaluation> there = optimizer->step_from(here, objective);
    const bool searched_line = there.has_value();
    here = there ? std::move(*there) : objective();
    if (!std::isfinite(here.loss) || !is_all_finite(x)) {
      result.stop = Stop::diverged;
      break;
    }
    Stop stop = Stop::step_limit;
    if (!options.tolerance) {
      stop = convergence.after_step(x, here, searched_line).value_or(stop);
    } else if (std::abs(here.loss - result.value) < *options.tolerance) {
      stop = Stop::converged;
    }
    result = {clone(x), here.loss, result.steps + 1, stop};
    if (options.on_point) options.on_point(result.point, result.value);
  }
  return result;
}

Minimum minimize(const TensorFunction& f, const Tensor& start, const MinimizeOptions& options) {
  return minimize<Lbfgs>(f, start, {}, options);
}

}  // namespace tapegrad::optim
