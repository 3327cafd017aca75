#pragma once

#include <tapegrad/train/fit.hpp>

#include "run_identity.hpp"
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
  RunIdentity identity{};

  void save() const;
  /// Throws, having changed nothing, if `file` is of another run.
  void load(const TensorFile& file, const std::string& name);
};

/// What rank 0 has at `path`, if anything. The other ranks need not share its files.
std::optional<TensorFile> read_checkpoint(const std::string& path, Ranks& ranks);

}  // namespace tapegrad
