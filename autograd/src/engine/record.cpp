#include <tapegrad/autograd/elementwise.hpp>
#include <tapegrad/autograd/record.hpp>

#include "engine/thread_state.hpp"

namespace tapegrad {
namespace {

using Role = detail::Identity::Role;

class JointRules final : public detail::OpRules {
 public:
  JointRules(std::string_view op, JointRule rule) : op_(op), rule_(std::move(rule)) {}

  bool reads_output() const override { return true; }

  void apply(const Backward& backward, std::span<Tensor> input_gradients) const override {
    std::vector<Tensor> gradients = rule_(backward);
    if (gradients.size() != input_gradients.size()) {
      fail(op_, "its rule returned {} gradients for {} inputs", gradients.size(),
           input_gradients.size());
    }
    std::ranges::move(gradients, input_gradients.begin());
  }

 private:
  std::string op_;
  JointRule rule_;
};

bool comes_from_parameter(const Tensor* x) {
  return x->defined() &&
         (x->identity().role == Role::parameter || x->identity().role == Role::derived);
}

void give_fresh_identity(Tensor& value) {
  const detail::Identity& identity = value.identity();
  const bool is_fresh =
      value.is_only_handle() && identity.tape == 0 && identity.role == Role::constant;
  if (!is_fresh) value = value.alias();
}

}  // namespace

bool detail::begin_record(std::string_view op, Tensor& value, Inputs inputs) {
  ThreadState& thread = this_thread();
  give_fresh_identity(value);
  thread.notify([&](OpObserver& observer) { observer.on_op(op, value, inputs); });
  if (!is_floating(value.dtype())) return false;

  bool needed = false;
  for (const auto& recording : thread.recordings) {
    if (thread.is_active(*recording)) needed |= recording->needs(op, inputs);
  }
  if ((needed || thread.paused_through == 0) && std::ranges::any_of(inputs, comes_from_parameter)) {
    value.identity().role = Role::derived;
  }
  return needed;
}

void detail::finish_record(std::string_view op, const Tensor& value, Inputs inputs,
                           std::shared_ptr<const OpRules> rules) {
  const ThreadState& thread = this_thread();
  if (thread.recordings.size() == 1)
    return thread.recordings[0]->add_op(op, value, inputs, std::move(rules));
  for (const auto& recording : thread.recordings) {
    if (thread.is_active(*recording) && recording->needs(op, inputs))
      recording->add_op(op, value, inputs, rules);
  }
}

Tensor record(std::string_view op, Tensor value, const std::vector<Tensor>& inputs,
              JointRule rule) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(inputs.size());
  for (const Tensor& input : inputs) pointers.push_back(&input);
  if (detail::begin_record(op, value, pointers)) {
    detail::finish_record(op, value, pointers, std::make_shared<JointRules>(op, std::move(rule)));
  }
  return value;
}

bool is_recording() {
  const detail::ThreadState& thread = detail::this_thread();
  return std::ranges::any_of(thread.recordings,
                             [&](const auto& recording) { return thread.is_active(*recording); });
}

Tensor detail::record_without_gradient(Tensor value, const Tensor& input) {
  return record("elementwise", std::move(value), wrt(input, [](const Tensor&) -> Tensor {
                  fail(
                      "elementwise",
                      "it has no gradient. Give it one with record(name, elementwise(x, f), wrt(x, "
                      "rule)), or apply it to detach(x)");
                }));
}

OpObserver::OpObserver() { detail::this_thread().observers.push_back(this); }
OpObserver::~OpObserver() { std::erase(detail::this_thread().observers, this); }

}  // namespace tapegrad
