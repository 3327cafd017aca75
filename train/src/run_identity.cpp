#include "run_identity.hpp"

#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/random.hpp>

#include <set>

#include "fingerprints.hpp"

namespace tapegrad {
namespace {

// Digests mean nothing to a reader, so a message only says that they differ.
constexpr std::string_view digest_mark = "#";

void add_samples(std::string_view set_name, const data::Dataset& samples, Facts& facts) {
  for (const auto& [part, digest] : digest_samples(samples))
    facts[fmt::format("the {} {}", set_name, part)] = fmt::format("{}{}", digest_mark, digest);
}

std::string describe(const data::Augmentation& a) {
  return fmt::format("(rotation {}, scale {}, shift {}, shear {}, elastic {} in {} cells, flip {})",
                     a.rotation, a.scale, a.shift, a.shear, a.elastic, a.elastic_cells, a.flip);
}

std::string describe(const optim::PlateauOptions& p) {
  return fmt::format("(factor {}, patience {}, threshold {}, cooldown {}, min_factor {}{})",
                     p.factor, p.patience, p.threshold, p.cooldown, p.min_factor,
                     p.maximize ? ", maximize" : "");
}

void add_loader(const data::LoaderOptions& options, Facts& facts) {
  facts["drop_last"] = fmt::to_string(options.drop_last);
  if (options.augment) facts["the augmentation"] = describe(*options.augment);
  if (options.seed) facts["the loader's seed"] = fmt::to_string(*options.seed);
}

/// The factor and the momentum, each summed over the run with fixed random weights.
std::vector<double> schedule_sums(const optim::Schedule& schedule, int64_t steps) {
  constexpr int64_t most_points = 4096;
  const int64_t points = std::min(steps, most_points);
  std::vector<double> sums(2);
  for (int64_t i = 0; i < points; ++i) {
    const double weight = RandomStream(0).uniform(i);
    sums[0] += weight * schedule.factor(i * steps / points);
    if (schedule.momentum) sums[1] += weight * schedule.momentum(i * steps / points);
  }
  return sums;
}

std::string value_in(const Facts& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found != facts.end() ? found->second : "absent";
}

}  // namespace

std::string option_name(std::string_view option, size_t group) {
  return group == 0 ? std::string(option) : fmt::format("{} of group {}", option, group);
}

Facts optimizer_facts(const nn::Module& model, const optim::Optimizer& optimizer) {
  Facts facts{{"the optimizer", std::string(optimizer.name())}};
  for (size_t group = 0; group < optimizer.group_count(); ++group) {
    for (const auto& [option, value] : optimizer.option_values(group)) {
      facts[option_name(option, group)] = fmt::to_string(value);
    }
  }
  for (const auto& [name, x] : model.parameters()) {
    facts[fmt::format("the parameter \"{}\"", name)] =
        fmt::format("{}{} {}", is_frozen(x) ? "frozen " : "", x.dtype(), x.shape());
  }
  for (const optim::ParameterState& state : optimizer.states()) {
    facts[fmt::format("the group of \"{}\"", state.name)] = fmt::to_string(state.group);
  }
  return facts;
}

RunIdentity identify_run(nn::Module& model, const Step& step, const optim::Optimizer& optimizer,
                         FitData& data, const FitOptions& options) {
  Facts facts = optimizer_facts(model, optimizer);
  facts["max_grad_norm"] = fmt::to_string(options.max_grad_norm);
  facts["patience"] = fmt::to_string(options.patience);
  facts["min_improvement"] = fmt::to_string(options.min_improvement);
  const optim::Schedule schedule = optimizer.schedule().value_or(optim::Schedule());
  if (schedule.plateau) facts["reduce_on_plateau"] = describe(*schedule.plateau);
  add_loader(data.loader().options(), facts);
  add_samples("training", data.loader().dataset(), facts);
  if (data.validation()) add_samples("validation", data.validation()->loader.dataset(), facts);

  const int64_t steps = options.epochs * data.steps_per_epoch();
  return {.facts = std::move(facts),
          .steps = steps,
          .schedule = schedule_sums(schedule, steps),
          .losses = probe_losses(model, step, optimizer, data.loader())};
}

std::vector<std::string> changes_between(const RunIdentity& saved, const RunIdentity& now) {
  std::set<std::string> names;
  for (const Facts* facts : {&saved.facts, &now.facts}) {
    for (const auto& [name, value] : *facts) names.insert(name);
  }
  std::vector<std::string> changes;
  for (const std::string& name : names) {
    const std::string was = value_in(saved.facts, name), is = value_in(now.facts, name);
    if (was == is || (saved.latest_facts.contains(name) && saved.latest_facts.at(name) == is)) {
      continue;
    }
    changes.push_back(was.starts_with(digest_mark) || is.starts_with(digest_mark)
                          ? name + " have changed"
                          : fmt::format("{} was {} and is now {}", name, was, is));
  }
  // A run of another length is bound to have another schedule.
  if (saved.steps == now.steps && !are_close(saved.schedule, now.schedule, 1e-9)) {
    changes.emplace_back("the schedule has changed");
  }
  // Other samples or parameters change the loss too, so it says something only by itself.
  if (changes.empty() && !saved.losses.empty() &&
      !are_close(saved.losses, now.losses, probe_tolerance)) {
    changes.emplace_back(
        "the loss or the model has changed, as the same weights and samples give another loss");
  }
  return changes;
}

}  // namespace tapegrad
