#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <unordered_map>
#include <utility>

#include "checks.hpp"
#include "holdings.hpp"
#include "names.hpp"

namespace tapegrad::optim {
namespace {

void require_parameters(std::string_view op, const NamedTensors& parameters) {
  if (parameters.empty()) {
    fail(op, "the list of parameters is empty. Does the model's visit() list its layers?");
  }
  for (const auto& [name, tensor] : parameters) {
    if (!tensor.defined() || !is_parameter(tensor)) {
      fail(op, "\"{}\" is not a parameter, so tapes would not track it. Make it with parameter()",
           name);
    }
  }
}

// A gradient that shares storage with a parameter would change while the step reads it. Stamping
// the parameters as written shows which do.
void copy_aliased_gradients(std::span<Update> updates) {
  const uint64_t before = detail::write_clock();
  for (const Update& update : updates) static_cast<void>(update.parameter.mutable_address());
  for (Update& update : updates) {
    if (update.gradient.written_at() > before) update.gradient = kernels::clone(update.gradient);
  }
}

}  // namespace

Optimizer::Optimizer(std::string_view name)
    : name_(name), holdings_(std::make_unique<Holdings>()) {}
Optimizer::Optimizer(Optimizer&& other) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&& other) noexcept = default;
Optimizer::~Optimizer() = default;

size_t Optimizer::add_parameters(const NamedTensors& parameters, double lr) {
  require_non_negative(name_, "lr", lr);
  require_parameters(name_, parameters);

  UniqueNames names;
  std::unordered_map<const void*, size_t> places;
  for (const ParameterState& state : states_) {
    names.claim(state.name);
    places.emplace(state.parameter.id(), places.size());
  }
  const size_t group = rates_.size();
  for (const auto& [name, tensor] : parameters) {
    const auto [place, is_new] = places.emplace(tensor.id(), states_.size());
    if (is_new) {
      states_.push_back({names.claim(name), tensor});
      holdings_->add(tensor);
    }
    states_[place->second].group = group;
  }
  rates_.push_back({lr});
  return group;
}

void Optimizer::step(const Gradients& gradients) {
  const NoGrad no_grad;
  const std::vector<Update> updates = plan_step(gradients);
  apply(updates);
  count_step(updates);
}

double Optimizer::step(const std::function<Tensor()>& loss) {
  const NoGrad hidden_from_outer_tapes;
  const Objective objective = [&] {
    Tape tape;
    const Tensor value = loss();
    Gradients gradients = tape.gradients(value);
    return Evaluation{value.item<double>(), std::move(gradients)};
  };
  const Evaluation here = objective();
  step_from(here, objective);
  return here.loss;
}

std::optional<Evaluation> Optimizer::step_from(const Evaluation& here,
                                               const Objective& /*objective*/) {
  step(here.gradients);
  return {};
}

std::vector<Update> Optimizer::plan_step(const Gradients& gradients) {
  std::vector<Update> updates;
  updates.reserve(states_.size());
  for (ParameterState& state : states_) {
    const Tensor* gradient = gradients.find(state.parameter);
    if (gradient != nullptr && !is_frozen(state.parameter))
      updates.push_back({state.parameter, *gradient, state.steps + 1, state});
  }
  if (updates.empty()) throw_no_gradients();
  if (gradients.size() > updates.size()) holdings_->check_left_out(name_, gradients);
  copy_aliased_gradients(updates);
  return updates;
}

void Optimizer::count_step(std::span<const Update> updates) {
  for (const Update& update : updates) update.state.steps = update.step;
  ++steps_;
  if (schedule_) ++position_.step;
}

void Optimizer::throw_no_gradients() const {
  if (std::ranges::all_of(states_, is_frozen, &ParameterState::parameter)) {
    fail(name_, "all of its parameters are frozen, so a step would change nothing; unfreeze some");
  }
  fail(name_,
       "none of its {} parameters, such as \"{}\", has a gradient. Compute the loss from them "
       "while the Tape is open; if the model was rebuilt or cloned, make a new optimizer",
       states_.size(), states_.front().name);
}

void Optimizer::require_group(size_t group) const {
  if (group >= rates_.size())
    fail(name_, "there is no group {}: it has {}, numbered from 0", group, rates_.size());
}

double Optimizer::lr(size_t group) const {
  require_group(group);
  const double rate = rates_[group].replaced.value_or(rates_[group].initial);
  if (!schedule_) return rate;
  const double factor = schedule_->factor(position_.step);
  require_non_negative(name_, "the schedule's factor", factor);
  return rate * factor * position_.plateau_factor;
}

void Optimizer::set_lr(double lr, std::optional<size_t> group) {
  require_non_negative(name_, "lr", lr);
  if (group) require_group(*group);
  for (size_t i = 0; i < rates_.size(); ++i) {
    if (group.value_or(i) == i) rates_[i].replaced = lr;
  }
}

OptionValues Optimizer::option_values(size_t group) const {
  require_group(group);
  OptionValues values = other_options(group);
  values["lr"] = rates_[group].replaced.value_or(rates_[group].initial);
  return values;
}

std::optional<double> Optimizer::scheduled_momentum() const {
  if (!schedule_ || !schedule_->momentum) return {};
  const double momentum = schedule_->momentum(position_.step);
  require_fraction(name_, "the schedule's momentum", momentum);
  return momentum;
}

void Optimizer::set_schedule(Schedule schedule) {
  if (!schedule.factor) fail(name_, "the schedule's function is empty");
  if (schedule_) position_ = {};
  schedule_ = std::move(schedule);
}

void Optimizer::report(double metric) {
  if (wants_metric()) position_.report(metric, *schedule_->plateau);
}

const ParameterState& Optimizer::state(std::string_view parameter_name) const {
  const auto found = std::ranges::find(states_, parameter_name, &ParameterState::name);
  if (found == states_.end()) {
    fail(name_, "it has no parameter \"{}\", only {}", parameter_name, names_of(states_));
  }
  return *found;
}

}  // namespace tapegrad::optim
