#include <tapegrad/autograd/observer.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/print.hpp>

#include <unordered_set>

#include "module_access.hpp"
#include "naming_errors.hpp"

namespace tapegrad::nn {
namespace {

class Audit;
thread_local constinit const Audit* current_audit = nullptr;
// The serials that members of the model last put in evaluation mode can have.
constinit std::atomic<uint64_t> evaluating_after = 0, evaluating_before = 0;

// Watches a layer's first call for parts that its `visit` leaves out. Those that are frozen, or
// that another model or an optimizer lists, are left out on purpose.
class Audit final : public OpObserver {
 public:
  Audit(const Layer& root, const Tensor& input) : parameters_{input.id()} {
    walk_quietly(root,
                 {.module = [&](const std::string&, Module& module) { modules_.insert(&module); },
                  .parameter = [&](const std::string&, Tensor& x) { parameters_.insert(x.id()); }});
    current_audit = this;
  }
  ~Audit() override { current_audit = nullptr; }

  void on_op(std::string_view op, const Tensor& /*value*/,
             tapegrad::detail::Inputs inputs) override {
    for (const Tensor* x : inputs) {
      if (!x->defined() || !is_parameter(*x) || is_frozen(*x)) continue;
      if (parameters_.contains(x->id()) || x->identity().listed) continue;
      fail(op,
           "the model uses a parameter {} that its visit() leaves out, so it would be neither "
           "trained "
           "nor saved. List it, or its layer, with v(\"name\", member); or freeze it",
           x->shape());
    }
  }

  void check_mode_read(const Module& module) const {
    if (modules_.contains(&module) || ModuleAccess::serial(module) > first_serial_) return;
    fail("visit",
         "the model uses a layer, such as Dropout, that its visit() leaves out, so eval() would "
         "not reach it. List it with v(\"name\", member)");
  }

  void pass() const {
    for (const Module* module : modules_) ModuleAccess::audited(*module) = true;
  }

 private:
  std::unordered_set<const Module*> modules_;
  std::unordered_set<const void*> parameters_;
  uint64_t first_serial_ = ModuleAccess::next_serial();  // later modules are temporaries
};

}  // namespace

Tensor Layer::operator()(const Tensor& x) const {
  return naming_errors(*this, [&] {
    if (ModuleAccess::audited(*this).load(std::memory_order_relaxed) || current_audit != nullptr)
      return forward(x);
    const Audit audit(*this, x);
    Tensor y = forward(x);
    audit.pass();
    return y;
  });
}

void note_evaluation_mode(const Module& model) {
  evaluating_after = ModuleAccess::serial(model);
  evaluating_before = ModuleAccess::next_serial();
}

void audit_mode_read(const Module& module, bool training) {
  if (current_audit != nullptr) current_audit->check_mode_read(module);
  // A plain Module's forward cannot be watched. This is how a layer that it forgot looks.
  static std::atomic<bool> warned = false;
  const uint64_t serial = ModuleAccess::serial(module);
  const bool may_be_member = evaluating_after < serial && serial < evaluating_before;
  if (training && may_be_member && !is_recording() && !warned.exchange(true)) {
    log_warning(
        "a layer, such as Dropout, is in training mode although eval() was called. If it is "
        "part of a model, list it in that model's visit()");
  }
}

}  // namespace tapegrad::nn
