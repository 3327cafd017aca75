#pragma once

#include <tapegrad/autograd/gradients.hpp>
#include <tapegrad/optim/schedule.hpp>
#include <tapegrad/tensor/safetensors.hpp>

#include <list>
#include <map>

namespace tapegrad::optim {

class Holdings;

/// What an optimizer keeps for one parameter.
struct ParameterState {
  std::string name;
  Tensor parameter;
  size_t group = 0;
  int64_t steps = 0;               ///< those in which it had a gradient
  std::list<NamedTensor> slots{};  ///< a list, so that adding one moves no other

  /// Null if the rule has not made that slot.
  const Tensor* find(std::string_view slot_name) const;
  /// Throws if the rule has not made that slot.
  const Tensor& slot(std::string_view slot_name) const;
};

/// One parameter's part in a step.
struct Update {
  const Tensor& parameter;
  Tensor gradient;  ///< the caller still holds it: do not write into it
  int64_t step;     ///< this parameter's own count, from 1
  ParameterState& state;

  /// State that lasts from step to step: zeros like the parameter, at first.
  Tensor& slot(std::string_view name) const { return slot(name, parameter.shape()); }
  /// The same with any other shape, such as one number for each row, or [rows, rows].
  Tensor& slot(std::string_view name, const Shape& shape) const;
};

/// A loss and its gradients, at the parameters' present values.
struct Evaluation {
  double loss = 0;
  Gradients gradients{};
};
using Objective = std::function<Evaluation()>;

using OptionValues = std::map<std::string, double>;

/// What all rules share: groups, tied weights, absent gradients, schedules and saving.
/// To write a rule, derive from `Rule` of <tapegrad/optim/rule.hpp>.
class Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer();

  /// Updates in place each parameter that has a gradient and is not frozen, and advances the
  /// schedule. Throws if there is no such parameter.
  void step(const Gradients& gradients);
  /// The same on a tape of its own; L-BFGS, which tries several points, needs this form.
  /// Returns the loss before the step.
  double step(const std::function<Tensor()>& loss);
  /// The same where `objective` has already been evaluated, giving `here`. Returns its value
  /// after the step, if the rule came to know it.
  virtual std::optional<Evaluation> step_from(const Evaluation& here, const Objective& objective);

  /// The rule, such as "Adam".
  std::string_view name() const { return name_; }
  int64_t steps() const { return steps_; }
  size_t group_count() const { return rates_.size(); }

  /// The rate that the next step will use, schedule included.
  double lr(size_t group = 0) const;
  /// Replaces the rate that the schedule multiplies, for one group or for all.
  void set_lr(double lr, std::optional<size_t> group = {});
  /// A group's options by name, without the schedule. They let `fit` tell one run from another.
  OptionValues option_values(size_t group = 0) const;

  const std::optional<Schedule>& schedule() const { return schedule_; }
  /// Starts `schedule` at its step 0, or at a position that was loaded while none was attached.
  void set_schedule(Schedule schedule);
  /// Whether the schedule reduces the rate on a plateau, and so needs `report`.
  bool wants_metric() const { return schedule_ && schedule_->plateau; }
  /// Tells such a schedule the latest validation metric; others ignore it.
  void report(double metric);

  /// Each parameter once, in the order first listed. One whose name was taken is `name#2`.
  std::span<const ParameterState> states() const { return states_; }
  const ParameterState& state(std::string_view parameter_name) const;

  /// A copy of all that changes during training. Every name in it starts with `prefix/`, so it
  /// can be merged into a checkpoint. Options and the kind of schedule are not part of it.
  TensorFile export_state(std::string_view prefix = "optimizer") const;
  /// Takes that back, ignoring names without the prefix. If it does not fit this rule and these
  /// parameters, it throws and changes nothing.
  void import_state(const TensorFile& file, std::string_view prefix = "optimizer");

 protected:
  explicit Optimizer(std::string_view name);
  Optimizer(Optimizer&& other) noexcept;
  Optimizer& operator=(Optimizer&& other) noexcept;

  /// Adds a group and returns its number.
  size_t add_parameters(const NamedTensors& parameters, double lr);
  void require_group(size_t group) const;
  /// What `option_values` gives beside the rate.
  virtual OptionValues other_options(size_t /*group*/) const { return {}; }
  /// If false, a saved slot must broadcast to its parameter.
  virtual bool has_slots_of_any_shape() const { return false; }
  /// What the schedule puts in place of the rule's momentum for the next step, if anything.
  std::optional<double> scheduled_momentum() const;

  /// Changes the parameters and their slots. Nothing is recorded meanwhile.
  virtual void apply(std::span<const Update> updates) = 0;
  /// The work of a step, for a rule that overrides `step_from`; it ends with `count_step`.
  std::vector<Update> plan_step(const Gradients& gradients);
  void count_step(std::span<const Update> updates);

 private:
  struct Rate {
    double initial;
    std::optional<double> replaced{};  // by `set_lr`
  };

  [[noreturn]] void throw_no_gradients() const;

  std::string name_;
  std::vector<ParameterState> states_;
  std::vector<Rate> rates_;  // by group
  int64_t steps_ = 0;
  std::optional<Schedule> schedule_;
  SchedulePosition position_;
  std::unique_ptr<Holdings> holdings_;
};

/// `export_state` and `import_state` through a safetensors file.
void save(const Optimizer& optimizer, const std::filesystem::path& path);
void load(Optimizer& optimizer, const std::filesystem::path& path);

}  // namespace tapegrad::optim
