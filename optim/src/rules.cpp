#include <tapegrad/optim/rules.hpp>
#include <tapegrad/tensor/kernels/update.hpp>

#include "checks.hpp"

namespace tapegrad::optim {
namespace {

using kernels::UpdateRule;

// What the kernel is to do at one step of one group, and the names of its slots.
struct Formula {
  kernels::UpdateSettings settings;
  std::array<std::string_view, kernels::most_slots> slots{};
};

Formula formula(const SgdOptions& o, int64_t /*t*/) {
  return {{.rule = UpdateRule::sgd, .lr = o.lr, .l2 = o.weight_decay}};
}

Formula formula(const MomentumOptions& o, int64_t /*t*/) {
  if (o.pytorch_form) {
    const auto rule = o.nesterov ? UpdateRule::gradient_nesterov : UpdateRule::gradient_momentum;
    return {{.rule = rule, .lr = o.lr, .beta1 = o.momentum, .l2 = o.weight_decay}, {"b"}};
  }
  const UpdateRule rule = o.nesterov ? UpdateRule::nesterov : UpdateRule::momentum;
  return {{.rule = rule, .lr = o.lr, .beta1 = o.momentum, .l2 = o.weight_decay}, {"v"}};
}

Formula formula(const AdaGradOptions& o, int64_t /*t*/) {
  return {{.rule = UpdateRule::adagrad, .lr = o.lr, .eps = o.eps, .l2 = o.weight_decay}, {"s"}};
}

Formula formula(const RmsPropOptions& o, int64_t /*t*/) {
  constexpr UpdateRule rule = UpdateRule::rmsprop;
  return {{.rule = rule, .lr = o.lr, .beta2 = o.decay, .eps = o.eps, .l2 = o.weight_decay}, {"s"}};
}

Formula formula(const AdaDeltaOptions& o, int64_t /*t*/) {
  constexpr UpdateRule rule = UpdateRule::adadelta;
  return {{.rule = rule, .lr = o.lr, .beta2 = o.decay, .eps = o.eps, .l2 = o.weight_decay},
          {"s", "u"}};
}

// Both bias corrections go into lr and eps, which leaves the kernel one root and one division.
Formula formula(const AdamOptions& o, int64_t t) {
  const double first = 1 - std::pow(o.beta1, t);
  const double second = std::sqrt(1 - std::pow(o.beta2, t));
  return {{.rule = o.amsgrad ? UpdateRule::amsgrad : UpdateRule::adam,
           .lr = o.lr * second / first,
           .beta1 = o.beta1,
           .beta2 = o.beta2,
           .eps = o.eps * second,
           .l2 = o.weight_decay},
          {"m", "v", o.amsgrad ? "v_max" : ""}};
}

Formula formula(const AdamWOptions& o, int64_t t) {
  Formula adam = formula(AdamOptions{o.lr, o.beta1, o.beta2, o.eps, 0, o.amsgrad}, t);
  adam.settings.shrink = 1 - o.lr * o.weight_decay;
  return adam;
}

Formula formula(const LionOptions& o, int64_t /*t*/) {
  return {{.rule = UpdateRule::lion,
           .lr = o.lr,
           .beta1 = o.beta1,
           .beta2 = o.beta2,
           .shrink = 1 - o.lr * o.weight_decay},
          {"m"}};
}

kernels::UpdateTask task_for(const Update& update, const Formula& formula) {
  kernels::UpdateTask task{&formula.settings, &update.parameter, &update.gradient};
  for (size_t i = 0; i < task.slots.size() && !formula.slots[i].empty(); ++i)
    task.slots[i] = &update.slot(formula.slots[i]);
  return task;
}

// The two forms keep different quantities, so a change of form would drop the momentum.
void require_same_form(const ParameterState& state, const MomentumOptions& o) {
  if (state.find(o.pytorch_form ? "v" : "b") == nullptr) return;
  fail(o.rule, "the state of \"{}\" was made with pytorch_form = {}; use that, or a new optimizer",
       state.name, !o.pytorch_form);
}

// An option of one name has one range in every rule.
template <class Options>
void check_ranges(const Options& o) {
  require_non_negative(o.rule, "weight_decay", o.weight_decay);
  if constexpr (requires { o.momentum; }) require_fraction(o.rule, "momentum", o.momentum);
  if constexpr (requires { o.decay; }) require_fraction(o.rule, "decay", o.decay);
  if constexpr (requires { o.beta1; }) require_fraction(o.rule, "beta1", o.beta1);
  if constexpr (requires { o.beta2; }) require_fraction(o.rule, "beta2", o.beta2);
  if constexpr (requires { o.eps; }) require_positive(o.rule, "eps", o.eps);
}

}  // namespace

void SgdOptions::check() const { check_ranges(*this); }
void MomentumOptions::check() const { check_ranges(*this); }
void AdaGradOptions::check() const { check_ranges(*this); }
void RmsPropOptions::check() const { check_ranges(*this); }
void AdaDeltaOptions::check() const { check_ranges(*this); }
void AdamOptions::check() const { check_ranges(*this); }
void AdamWOptions::check() const { check_ranges(*this); }
void LionOptions::check() const { check_ranges(*this); }

template <RuleOptions Options>
void Fused<Options>::apply(std::span<const Update> updates) {
  // The parameters of a group share one formula, unless some have missed steps.
  struct Latest {
    int64_t step = 0;
    const Formula* formula = nullptr;
  };
  std::vector<Latest> latest_by_group(this->group_count());
  const std::vector<Options> options = this->options_by_group();
  std::list<Formula> formulas;
  if constexpr (std::is_same_v<Options, MomentumOptions>) {
    for (const Update& update : updates)
      require_same_form(update.state, options[update.state.group]);
  }

  std::vector<kernels::UpdateTask> tasks;
  tasks.reserve(updates.size());
  for (const Update& update : updates) {
    const size_t group = update.state.group;
    Latest& latest = latest_by_group[group];
    if (latest.step != update.step)
      latest = {update.step, &formulas.emplace_back(formula(options[group], update.step))};
    tasks.push_back(task_for(update, *latest.formula));
  }
  kernels::update(this->name(), tasks);
}

template class Fused<SgdOptions>;
template class Fused<MomentumOptions>;
template class Fused<AdaGradOptions>;
template class Fused<RmsPropOptions>;
template class Fused<AdaDeltaOptions>;
template class Fused<AdamOptions>;
template class Fused<AdamWOptions>;
template class Fused<LionOptions>;

}  // namespace tapegrad::optim
