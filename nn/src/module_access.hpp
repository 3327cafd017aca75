#pragma once

#include <tapegrad/nn/walk.hpp>

namespace tapegrad::nn {

/// The bookkeeping inside a Module, for the rest of this library.
struct ModuleAccess {
  static void set_mode(Module& module, bool training);
  static bool training(const Module& module) { return module.training_; }
  static detail::ModuleFacts& facts(const Module& module) { return module.facts_; }
  /// Modules and parameters made later have larger serials.
  static uint64_t serial(const Module& module) { return module.serial_; }
  /// Points to the module wherever it is moved, and is null once it is destroyed.
  static std::shared_ptr<std::atomic<const Module*>> anchor(const Module& module);

  /// The longest dotted name under which any walk has found the module.
  static std::string path(const Module& module);
  static void offer_path(const Module& module, const std::string& path);
};

/// `walk` for the library's own purposes: it does not count as the user listing the parameters.
void walk_quietly(const Module& root, const Walk& callbacks);

/// Whether a `detail::Cloning` is alive on this thread.
bool is_cloning();

/// Lets the optimizers that get `parameters` ask `model` later what they have missed.
void note_listing(const Module& model, const NamedTensors& parameters);

/// The dotted name of `module`, once the outermost layer that is running has been walked.
std::string path_in_running_model(const Module& module);

/// The mode of a module that no walk by the user has reached. Throws if it is a forgotten part.
bool mode_of_unlisted(const Module& module);
/// How many modules that are no Layer the user has put in evaluation mode.
inline constinit std::atomic<int> plain_models_evaluating = 0;

}  // namespace tapegrad::nn
