#include <tapegrad/nn/module.hpp>

#include <mutex>
#include <unordered_set>

#include "module_access.hpp"

namespace tapegrad::nn {
namespace {

constinit std::mutex path_mutex;

void refuse_to_share(const Module& original) {
  if (is_cloning()) return;
  const auto refuse = [](const std::string& path, Tensor& /*tensor*/) {
    fail("copy",
         "a plain copy of a module would share \"{}\" with the original. Use nn::clone(module) "
         "for an independent one, or std::move, or a reference",
         path);
  };
  walk_quietly(original, {.parameter = refuse, .buffer = refuse});
}

}  // namespace

Module::Module(Module&& other) noexcept { *this = std::move(other); }

Module& Module::operator=(Module&& other) noexcept {
  training_ = other.training_;
  listed_ = other.listed_.load();
  audited_ = false;
  path_ = std::move(other.path_);
  return *this;
}

Module::Module(const Module& other) : training_(other.training_) { refuse_to_share(other); }

Module& Module::operator=(const Module& other) {
  if (this != &other) refuse_to_share(other);
  training_ = other.training_;
  return *this;
}

NamedTensors Module::parameters() const {
  NamedTensors found;
  std::unordered_set<const void*> seen;
  walk(*this, {.parameter = [&](const std::string& path, Tensor& parameter) {
    if (seen.insert(parameter.id()).second) found.push_back({path, parameter});
  }});
  return found;
}

NamedTensors Module::state() const {
  NamedTensors found;
  const auto add = [&](const std::string& path, Tensor& tensor) {
    found.push_back({path, tensor});
  };
  walk(*this, {.parameter = add, .buffer = add});
  return found;
}

void Module::train(bool training) {
  if (!training) note_evaluation_mode(*this);
  walk(*this, {.module = [&](const std::string&, Module& module) { module.training_ = training; }});
}

bool Module::is_training() const {
  if (tapegrad::detail::context.settings.evaluating) return false;
  if (!listed_.load(std::memory_order_relaxed)) audit_mode_read(*this, training_);
  return training_;
}

uint64_t Module::next_serial() {
  static constinit std::atomic<uint64_t> serial = 0;
  return ++serial;
}

std::string ModuleAccess::path(const Module& module) {
  const std::lock_guard lock(path_mutex);
  return module.path_;
}

void ModuleAccess::offer_path(const Module& module, const std::string& path) {
  const std::lock_guard lock(path_mutex);
  if (path.size() > module.path_.size()) module.path_ = path;
}

}  // namespace tapegrad::nn
