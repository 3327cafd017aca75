#pragma once

#include <optional>
#include <type_traits>

namespace tapegrad::optim {

/// The options that rules have in common, each of which may be left out.
struct CommonOptions {
  std::optional<double> lr{}, momentum{}, decay{}, beta1{}, beta2{}, eps{}, weight_decay{};
  std::optional<bool> nesterov{}, amsgrad{}, pytorch_form{};

  bool operator==(const CommonOptions&) const = default;
};

/// Calls `action(name, field of common, field of options)` for each of them that `options` has as
/// a number or a bool.
template <class Options, class Action>
void for_each_common_option(CommonOptions& common, Options& options, Action action) {
  const auto visit = [&]<class Field>(const char* name, auto& given, Field& field) {
    if constexpr (std::is_arithmetic_v<Field> && !std::is_const_v<Field>)
      action(name, given, field);
  };
  visit("lr", common.lr, options.lr);
  if constexpr (requires { options.momentum; })
    visit("momentum", common.momentum, options.momentum);
  if constexpr (requires { options.decay; }) visit("decay", common.decay, options.decay);
  if constexpr (requires { options.beta1; }) visit("beta1", common.beta1, options.beta1);
  if constexpr (requires { options.beta2; }) visit("beta2", common.beta2, options.beta2);
  if constexpr (requires { options.eps; }) visit("eps", common.eps, options.eps);
  if constexpr (requires { options.weight_decay; })
    visit("weight_decay", common.weight_decay, options.weight_decay);
  if constexpr (requires { options.nesterov; })
    visit("nesterov", common.nesterov, options.nesterov);
  if constexpr (requires { options.amsgrad; }) visit("amsgrad", common.amsgrad, options.amsgrad);
  if constexpr (requires { options.pytorch_form; })
    visit("pytorch_form", common.pytorch_form, options.pytorch_form);
}

}  // namespace tapegrad::optim
