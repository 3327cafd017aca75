#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/nn/module.hpp>

#include <mutex>
#include <unordered_set>
#include <utility>

#include "module_access.hpp"

namespace tapegrad::nn {
namespace {

constinit std::mutex mutex;  // guards the path and the anchors of every module

void refuse_to_share(const Module& original) {
  if (is_cloning()) return;
  const auto refuse = [](const std::string& path, Tensor& /*tensor*/) {
    fail("copy",
         "a plain copy of a module would share \"{}\" with the original. Use nn::clone(module) "
         "for an independent one, or std::move, or a reference",
         path);
  };
  walk_quietly(original, {.parameter = refuse, .buffer = refuse, .computed = refuse});
}

}  // namespace

Module::Module(Module&& other) noexcept { *this = std::move(other); }

Module& Module::operator=(Module&& other) noexcept {
  training_ = other.training_;
  count_as_evaluating(other.is_counted_as_evaluating_);
  other.count_as_evaluating(false);
  facts_.is_listed = other.facts_.is_listed.load();
  facts_.was_called = other.facts_.was_called.load();
  path_ = std::move(other.path_);
  if (this != &other) {
    anchors_.remove_if([](const auto& anchor) { return anchor.use_count() == 1; });
    anchors_.splice_after(anchors_.before_begin(), other.anchors_);
    for (const auto& anchor : anchors_) *anchor = this;
  }
  return *this;
}

Module::~Module() {
  count_as_evaluating(false);
  for (const auto& anchor : anchors_) *anchor = nullptr;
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
  walk(*this,
       {.parameter =
            [&](const std::string& path, Tensor& parameter) {
              if (seen.insert(parameter.id()).second) found.push_back({path, parameter});
            },
        .computed =
            [](const std::string& path, Tensor& x) {
              // One that is computed from parameters, as by a hypernetwork, is trained through
              // those.
              if (x.identity().role == tapegrad::detail::Identity::Role::derived ||
                  x.identity().origins)
                return;
              fail("visit",
                   "\"{}\" would never be trained: make it with parameter(...), or list it with "
                   "v.buffer(...)",
                   path);
            }});
  note_listing(*this, found);
  return found;
}

NamedTensors Module::state() const {
  NamedTensors found;
  const auto add = [&](const std::string& path, Tensor& tensor) {
    found.push_back({path, tensor});
  };
  walk(*this, {.parameter = add, .buffer = add, .computed = add});
  return found;
}

void Module::train(bool training) {
  walk(*this, {.module = [&](const std::string&, Module& module) {
    ModuleAccess::set_mode(module, training);
  }});
  count_as_evaluating(!training && dynamic_cast<const Layer*>(this) == nullptr);
}

void Module::count_as_evaluating(bool counted) {
  if (std::exchange(is_counted_as_evaluating_, counted) != counted)
    plain_models_evaluating += counted ? 1 : -1;
}

bool Module::is_training() const {
  if (tapegrad::detail::context.settings.evaluating) return false;
  return facts_.is_listed.load(std::memory_order_relaxed) ? training_ : mode_of_unlisted(*this);
}

uint64_t Module::next_serial() { return tapegrad::detail::next_serial(); }

void ModuleAccess::set_mode(Module& module, bool training) {
  module.training_ = training;
  if (training) module.count_as_evaluating(false);
}

std::shared_ptr<std::atomic<const Module*>> ModuleAccess::anchor(const Module& module) {
  const std::lock_guard lock(mutex);
  if (module.anchors_.empty())
    module.anchors_.push_front(std::make_shared<std::atomic<const Module*>>(&module));
  return module.anchors_.front();
}

std::string ModuleAccess::path(const Module& module) {
  const std::lock_guard lock(mutex);
  return module.path_;
}

void ModuleAccess::offer_path(const Module& module, const std::string& path) {
  const std::lock_guard lock(mutex);
  if (path.size() > module.path_.size()) module.path_ = path;
}

}  // namespace tapegrad::nn
