#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct LbfgsOptions {
  double lr = 1;                 ///< scales the length that the line search tries first
  int64_t history = 10;          ///< the past moves from which curvature is estimated
  int64_t iterations = 1;        ///< line searches in one step
  int64_t max_evaluations = 25;  ///< of the loss, in one line search
  double weight_decay = 0;       ///< adds weight_decay·‖w‖²/2 to the loss
};

/// Limited-memory BFGS with a strong Wolfe line search, for smooth losses that give the same value
/// each time. It evaluates the loss itself: `lbfgs.step([&] { return loss; })`.
class Lbfgs final : public Optimizer {
 public:
  using Options = LbfgsOptions;

  explicit Lbfgs(const NamedTensors& parameters, const Options& options = {});

  std::optional<Evaluation> step_from(const Evaluation& here, const Objective& objective) override;

 private:
  void apply(std::span<const Update> updates) override;
  OptionValues other_options(size_t group) const override;

  Options options_;
};

}  // namespace tapegrad::optim
