#pragma once

#include <tapegrad/nn/walk.hpp>

namespace tapegrad::nn {

/// The bookkeeping inside a Module, for the rest of this library.
struct ModuleAccess {
  static bool& training(Module& module) { return module.training_; }
  static std::atomic<bool>& listed(const Module& module) { return module.listed_; }
  static std::atomic<bool>& audited(const Module& module) { return module.audited_; }
  /// Modules made later have larger serials.
  static uint64_t serial(const Module& module) { return module.serial_; }
  static uint64_t next_serial() { return Module::next_serial(); }

  /// The longest dotted name under which any walk has found the module.
  static std::string path(const Module& module);
  static void offer_path(const Module& module, const std::string& path);
};

/// `walk` for the library's own purposes: it does not count as the user listing the parameters.
void walk_quietly(const Module& root, const Walk& callbacks);

/// Whether a `detail::Cloning` is alive on this thread.
bool is_cloning();

/// Reports a module that reads its mode although no `visit` lists it.
void audit_mode_read(const Module& module, bool training);
/// Tells that check that `model` has been put in evaluation mode.
void note_evaluation_mode(const Module& model);

}  // namespace tapegrad::nn
