#pragma once

#include <tapegrad/train/fit.hpp>

#include "run_state.hpp"

namespace tapegrad {

/// Everything that training changes, and the one file that keeps it.
struct Checkpoint {
  const CheckpointOptions& options;
  /// What must stay the same for the saved state to make sense, in words.
  std::string setup;
  nn::Module& model;
  optim::Optimizer& optimizer;
  data::DataLoader& loader;
  RunState& state;

  void save() const;
  void load() const;
};

}  // namespace tapegrad
