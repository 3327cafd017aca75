#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/print.hpp>

#include "module_access.hpp"
#include "naming_errors.hpp"

namespace tapegrad::nn {
namespace {

using tapegrad::detail::context;
using tapegrad::detail::ParameterObserver;
using tapegrad::detail::ParameterOwners;

// Watches the call of an outermost layer for parts that its `visit` leaves out. Those that are
// frozen, or that another model or an optimizer lists, are left out on purpose.
class LayerCall final : public ParameterObserver {
 public:
  explicit LayerCall(const Layer& root) : root(root) {}
  static const LayerCall* current() { return static_cast<const LayerCall*>(context.layer); }

  void on_use(const Tensor& parameter) override {
    const ParameterOwners& owners = *parameter.identity().owners;
    if (owners.is_listed || owners.is_handled_by_user || is_temporary(owners.serial)) return;
    if (lists(owners.checked_layer)) return;
    fail("visit",
         "the model uses a parameter {} that its visit() leaves out, so it would be neither "
         "trained nor saved. List it, or its layer, with v(\"name\", member); or freeze it",
         parameter.shape());
  }

  bool is_temporary(uint64_t serial) const { return serial > latest_serial_; }

  // Whether the root lists the part that has this stamp. One walk stamps all of them.
  bool lists(const std::atomic<uint64_t>& stamp) const {
    const uint64_t serial = ModuleAccess::serial(root);
    if (stamp == serial) return true;
    bool is_found = false;
    const auto renew = [&](std::atomic<uint64_t>& own) {
      own = serial;
      is_found = is_found || &own == &stamp;
    };
    walk_quietly(
        root, {.module = [&](const std::string&,
                             Module& module) { renew(ModuleAccess::facts(module).checked_layer); },
               .parameter = [&](const std::string&,
                                Tensor& x) { renew(x.identity().owners->checked_layer); }});
    return is_found;
  }

  const Layer& root;

 private:
  uint64_t latest_serial_ = tapegrad::detail::latest_serial.load(std::memory_order_relaxed);
  tapegrad::detail::ScopedValue<ParameterObserver*> installed_{context.layer, this};
};

bool has_parts(const Module& module) {
  int parts = -1;
  const auto count = [&](const std::string&, auto& /*part*/) { ++parts; };
  walk_quietly(module, {count, count, count});
  return parts > 0;
}

}  // namespace

Tensor Layer::operator()(const Tensor& x) const {
  std::atomic<bool>& was_called = ModuleAccess::facts(*this).was_called;
  if (!was_called.load(std::memory_order_relaxed)) was_called = true;
  if (context.layer != nullptr) return naming_errors(*this, [&] { return forward(x); });
  if (x.defined() && is_parameter(x)) x.identity().owners->is_handled_by_user = true;
  const LayerCall call(*this);
  return naming_errors(*this, [&] { return forward(x); });
}

std::string path_in_running_model(const Module& module) {
  if (const LayerCall* call = LayerCall::current()) walk_quietly(call->root, {});
  return ModuleAccess::path(module);
}

bool mode_of_unlisted(const Module& module) {
  const bool training = ModuleAccess::training(module);
  const LayerCall* call = LayerCall::current();
  if (call == nullptr) return training;
  if (&call->root != &module) {
    // One that `forward` has just made, as in nn::Dropout{0.5}(x), follows the layer.
    if (call->is_temporary(ModuleAccess::serial(module))) return ModuleAccess::training(call->root);
    if (call->lists(ModuleAccess::facts(module).checked_layer)) return training;
  } else if (plain_models_evaluating == 0 || is_recording() || !training ||
             ModuleAccess::facts(module).has_parent || has_parts(module)) {
    // A plain Module's forward cannot be watched. But a layer that it forgot is then called on its
    // own, outside training, and still in the mode that nobody has ever set.
    return training;
  }
  fail("visit",
       "the model uses a layer, such as Dropout, that its visit() leaves out, so eval() would not "
       "reach it. List it with v(\"name\", member); if it belongs to no model, call its train()");
}

}  // namespace tapegrad::nn
