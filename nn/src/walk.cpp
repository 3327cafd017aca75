#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/nn/walk.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <fmt/format.h>

#include <set>

#include "module_access.hpp"

namespace tapegrad::nn {
namespace {

// Visits the parts of one module.
class Walker final : public Visitor {
 public:
  static void enter(Module& module, const std::string& path, const Walk& callbacks, bool lists) {
    if (lists) ModuleAccess::facts(module).is_listed = true;
    if (!path.empty()) ModuleAccess::facts(module).has_parent = true;
    ModuleAccess::offer_path(module, path);
    if (callbacks.module) callbacks.module(path, module);
    Walker walker(path, callbacks, lists);
    module.visit(walker);
  }

  void operator()(std::string_view name, Module& child) override {
    enter(child, path_of(name), callbacks_, lists_);
  }

  void operator()(std::string_view name, Tensor& parameter) override {
    if (!parameter.defined()) return;
    const std::string path = path_of(name);
    if (!is_parameter(parameter)) {
      if (callbacks_.computed) callbacks_.computed(path, parameter);
      return;
    }
    if (lists_) parameter.identity().owners->is_listed = true;
    if (callbacks_.parameter) callbacks_.parameter(path, parameter);
  }

  void buffer(std::string_view name, Tensor& state) override {
    if (!state.defined()) return;
    const std::string path = path_of(name);
    if (callbacks_.buffer) callbacks_.buffer(path, state);
  }

 private:
  Walker(const std::string& path, const Walk& callbacks, bool lists)
      : path_(path), callbacks_(callbacks), lists_(lists) {}

  std::string path_of(std::string_view name) {
    std::string path = path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name);
    if (!used_.insert(path).second) fail("visit", "two parts are both named \"{}\"", path);
    return path;
  }

  const std::string& path_;
  const Walk& callbacks_;
  bool lists_;
  std::set<std::string> used_;
};

void set_all_frozen(const Module& module, bool frozen) {
  walk_quietly(module,
               {.parameter = [frozen](const std::string&, Tensor& x) { set_frozen(x, frozen); }});
}

}  // namespace

// `visit` only hands out references, so one non-const version serves const models too.
void walk(const Module& root, const Walk& callbacks) {
  Walker::enter(const_cast<Module&>(root), "", callbacks, true);
}

void walk_quietly(const Module& root, const Walk& callbacks) {
  Walker::enter(const_cast<Module&>(root), "", callbacks, false);
}

void freeze(Module& module) { set_all_frozen(module, true); }
void unfreeze(Module& module) { set_all_frozen(module, false); }

void to(Module& module, DType dtype) {
  if (!is_floating(dtype)) fail("to", "a model must be f32 or f64, not {}", to_string(dtype));
  const auto convert = [dtype](const std::string&, Tensor& x) {
    if (is_floating(x.dtype()) && x.dtype() != dtype) x.rebind(kernels::cast(x, dtype));
  };
  walk_quietly(module, {.parameter = convert, .buffer = convert, .computed = convert});
}

ModeScope::ModeScope(Module& model, bool training) {
  walk(model, {.module = [&](const std::string&, Module& module) {
         found_.emplace_back(&module, module.is_training());
       }});
  model.train(training);
}

ModeScope::~ModeScope() {
  for (const auto& [module, training] : found_) ModuleAccess::set_mode(*module, training);
}

}  // namespace tapegrad::nn
