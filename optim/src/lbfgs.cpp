#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/optim/lbfgs.hpp>
#include <tapegrad/tensor/create.hpp>

#include <cmath>

#include "checks.hpp"
#include "curvature.hpp"
#include "line_search.hpp"

namespace tapegrad::optim {
namespace {

// A point, with what the objective gave there, and the same with weight decay added.
struct Sample {
  Vector weights;
  Evaluation evaluation;
  double value;
  Vector gradient;
};

// The iterations of one step. Trial points pass through the parameters, which get their first
// values back if the step does not finish.
class Descent {
 public:
  Descent(std::span<const Update> updates, const Evaluation& here, const Objective& objective,
          const LbfgsOptions& options)
      : updates_(updates),
        objective_(objective),
        options_(options),
        curvature_(updates, options.history) {
    for (const Update& update : updates) final_weights_.push_back(clone(update.parameter));
    current_ = sample(final_weights_, here);
    if (!std::isfinite(current_.value) || !std::isfinite(dot(current_.gradient, current_.gradient)))
      fail("Lbfgs", "the loss, {}, or its gradient is not finite where the step starts", here.loss);
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { move_to(final_weights_); }

  Evaluation run() {
    for (int64_t i = 0; i < options_.iterations; ++i) {
      if (!iterate()) break;
    }
    curvature_.store(updates_);
    final_weights_ = current_.weights;
    return current_.evaluation;
  }

 private:
  // Returns whether it got lower.
  bool iterate() {
    if (!curvature_.empty() && search_along(curvature_.direction(current_.gradient))) return true;
    curvature_.clear();  // the history may mislead; the gradient alone cannot
    if (search_along(first_move(current_.gradient))) return true;
    // Where weights differ in size by many powers of ten, the gradient is all about the small ones.
    // Measuring each weight in units of its own size lets the large ones move.
    const Vector sizes = normalized(current_.weights);
    return search_along(
        first_move(multiply(sizes, normalized(multiply(sizes, normalized(current_.gradient))))));
  }

  // A gradient says nothing about distance, so the first trial goes by the size of the weights or,
  // if they are zero, by that of the loss. Neither depends on units.
  Vector first_move(const Vector& uphill) const {
    constexpr double share = 0.01;
    const Vector unit = normalized(uphill);
    double distance = share * std::sqrt(dot(current_.weights, current_.weights));
    if (distance == 0) distance = share * std::abs(current_.value) / dot(current_.gradient, unit);
    return scaled(unit, std::isnormal(distance) ? -distance : -1);
  }

  bool search_along(const Vector& direction) {
    const LinePoint start{0, current_.value, dot(current_.gradient, direction)};
    if (!std::isfinite(start.slope) || start.slope >= 0) return false;

    std::optional<Sample> latest;
    double latest_length = 0;
    const auto evaluate = [&](double length) {
      Vector weights = add_scaled(current_.weights, length, direction);
      move_to(weights);
      latest = sample(std::move(weights), objective_());
      latest_length = length;
      return LinePoint{length, latest->value, dot(latest->gradient, direction)};
    };
    const LinePoint found = search_line(evaluate, start, options_.lr, options_.max_evaluations);
    if (found.length == 0) return false;
    if (found.length != latest_length) evaluate(found.length);

    curvature_.add(add_scaled(latest->weights, -1, current_.weights),
                   add_scaled(latest->gradient, -1, current_.gradient));
    current_ = std::move(*latest);
    return found.value < start.value;
  }

  Sample sample(Vector weights, Evaluation evaluation) const {
    double value = evaluation.loss;
    Vector gradient;
    for (const Update& update : updates_) {
      const Tensor* found = evaluation.gradients.find(update.parameter);
      gradient.push_back(found != nullptr ? clone(*found) : zeros_like(update.parameter));
    }
    if (options_.weight_decay != 0) {
      value += options_.weight_decay * dot(weights, weights) / 2;
      gradient = add_scaled(gradient, options_.weight_decay, weights);
    }
    return {std::move(weights), std::move(evaluation), value, std::move(gradient)};
  }

  void move_to(const Vector& weights) const {
    for (size_t i = 0; i < weights.size(); ++i) assign(updates_[i].parameter, weights[i]);
  }

  std::span<const Update> updates_;
  const Objective& objective_;
  LbfgsOptions options_;
  Curvature curvature_;
  Vector final_weights_;
  Sample current_{};
};

}  // namespace

Lbfgs::Lbfgs(const NamedTensors& parameters, const Options& options)
    : Optimizer("Lbfgs"), options_(options) {
  require_at_least(name(), "history", options.history, 1);
  require_at_least(name(), "iterations", options.iterations, 1);
  require_at_least(name(), "max_evaluations", options.max_evaluations, 1);
  require_non_negative(name(), "weight_decay", options.weight_decay);
  add_parameters(parameters, options.lr);
}

std::optional<Evaluation> Lbfgs::step_from(const Evaluation& here, const Objective& objective) {
  if (scheduled_momentum()) fail(name(), "the schedule cycles momentum, but this rule has none");
  const NoGrad no_grad;
  const std::vector<Update> updates = plan_step(here.gradients);
  Options now = options_;
  now.lr = lr();
  Evaluation there = Descent(updates, here, objective, now).run();
  count_step(updates);
  return there;
}

OptionValues Lbfgs::other_options(size_t /*group*/) const {
  return {{"history", static_cast<double>(options_.history)},
          {"iterations", static_cast<double>(options_.iterations)},
          {"max_evaluations", static_cast<double>(options_.max_evaluations)},
          {"weight_decay", options_.weight_decay}};
}

void Lbfgs::apply(std::span<const Update> /*updates*/) {
  fail(name(),
       "its line search evaluates the loss at several points, so gradients are not enough. Give it "
       "the function: step([&] {{ return loss; }})");
}

}  // namespace tapegrad::optim
