#pragma once

#include <map>

#include "fit_data.hpp"

namespace tapegrad {

/// Options and digests by name, such as "lr" and "0.1".
using Facts = std::map<std::string, std::string>;

/// What tells one run of `fit` from another. The initial weights and the random state are no part
/// of it, since a checkpoint replaces them.
struct RunIdentity {
  Facts facts{};         ///< as the run began
  Facts latest_facts{};  ///< the optimizer's when it was saved, as callbacks may change them
  int64_t steps = 0;
  std::vector<double> schedule{};  ///< sums over its curves
  std::vector<double> losses{};    ///< see `probe_losses`
};

/// Leaves the model and the random state as it found them.
RunIdentity identify_run(nn::Module& model, const Step& step, const optim::Optimizer& optimizer,
                         FitData& data, const FitOptions& options);

/// The options of each group, and which parameters they apply to.
Facts optimizer_facts(const nn::Module& model, const optim::Optimizer& optimizer);

/// The name of an optimizer's option among those facts.
std::string option_name(std::string_view option, size_t group);

/// Each in words, such as "lr was 0.1 and is now 0.2".
std::vector<std::string> changes_between(const RunIdentity& saved, const RunIdentity& now);

}  // namespace tapegrad
