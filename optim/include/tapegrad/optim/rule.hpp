#pragma once

#include <tapegrad/optim/common_options.hpp>
#include <tapegrad/optim/optimizer.hpp>

#include <utility>

namespace tapegrad::optim {

/// The options of a rule hold its name and its learning rate. They may also have a `check()`,
/// which throws if a value is out of range.
template <class Options>
concept RuleOptions = requires(Options options) {
  std::string_view(Options::rule);
  options.lr = 1.0;
};

/// An optimizer whose groups of parameters each have their own options.
template <RuleOptions GroupOptions>
class Grouped : public Optimizer {
 public:
  using Options = GroupOptions;

  /// Makes group 0.
  explicit Grouped(const NamedTensors& parameters, const Options& options = {})
      : Optimizer(Options::rule) {
    add_group(parameters, options);
  }

  /// Gives `parameters` options of their own, and returns the number of their group. Options that
  /// are left out are those that the constructor got. Parameters that the optimizer already has
  /// move to the group, with their names and state.
  size_t add_group(const NamedTensors& parameters, CommonOptions changes) {
    Options options = options_.front();
    for_each_common_option(changes, options, []<class T>(const char*, auto& change, T& field) {
      if (change) field = static_cast<T>(*std::exchange(change, std::nullopt));
    });
    if (changes != CommonOptions{}) {
      fail(name(),
           "add_group was given an option that this rule does not have. Name each option, "
           "as in {{.lr = 0.1}}");
    }
    return add_group(parameters, options);
  }

  /// The same with a whole set of options, which is the way to give one that is not common.
  template <std::convertible_to<const Options&> Whole>
  size_t add_group(const NamedTensors& parameters, const Whole& whole) {
    const Options& options = whole;
    if constexpr (requires { options.check(); }) options.check();
    const size_t group = add_parameters(parameters, options.lr);
    options_.push_back(options);
    return group;
  }

  /// What the next step will use, schedule included.
  Options options(size_t group = 0) const {
    require_group(group);
    Options now = options_[group];
    now.lr = lr(group);
    if (const std::optional<double> momentum = scheduled_momentum()) {
      if constexpr (requires { now.momentum; }) {
        now.momentum = *momentum;
      } else if constexpr (requires { now.beta1; }) {
        now.beta1 = *momentum;
      } else {
        fail(name(), "the schedule cycles momentum, but this rule has no momentum or beta1");
      }
    }
    return now;
  }

 protected:
  OptionValues other_options(size_t group) const override {
    CommonOptions unused;
    Options options = options_[group];
    OptionValues values;
    for_each_common_option(unused, options, [&](const char* option, auto& /*given*/, auto value) {
      values[option] = static_cast<double>(value);
    });
    return values;
  }

  std::vector<Options> options_by_group() const {
    std::vector<Options> all;
    all.reserve(group_count());
    for (size_t group = 0; group < group_count(); ++group) all.push_back(options(group));
    return all;
  }

 private:
  std::vector<Options> options_;
};

/// The base of a rule of your own: override `update`, and inherit the constructor.
template <RuleOptions Options>
class Rule : public Grouped<Options> {
 public:
  using Grouped<Options>::Grouped;

 protected:
  /// Writes the new value of one parameter, with a formula or `assign`, and keeps state in slots.
  virtual void update(const Update& update, const Options& options) = 0;

 private:
  bool has_slots_of_any_shape() const final { return true; }
  void apply(std::span<const Update> updates) final {
    const std::vector<Options> options = this->options_by_group();
    for (const Update& one : updates) update(one, options[one.state.group]);
  }
};

}  // namespace tapegrad::optim
