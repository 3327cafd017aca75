#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/lineage.hpp>

#include "engine/observers.hpp"
#include "engine/running_rule.hpp"

namespace tapegrad {
namespace {

using detail::Identity;

class JointRules final : public detail::OpRules {
 public:
  JointRules(std::string_view op, JointRule rule, RecordOptions options)
      : op_(op), rule_(std::move(rule)), options_(options) {}

  bool reads_output() const override { return options_.keep_outputs; }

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
  RecordOptions options_;
};

// Whether no tape, now or later, has anything to do with `x`.
bool is_plain(const Tensor& x) {
  const Identity& identity = x.identity();
  return identity.tape == 0 && identity.role == Identity::Role::constant &&
         identity.origins == nullptr && identity.watch_id.load(std::memory_order_relaxed) == 0;
}

// Gives each output an identity of its own, and returns the old ones that were not plain.
std::vector<Tensor> renew(std::span<Tensor> outputs) {
  std::vector<Tensor> computed;
  for (Tensor& value : outputs) {
    const bool plain = is_plain(value);
    if (!plain) computed.push_back(value);
    if (!plain || !value.is_only_handle()) value = value.alias();
  }
  return computed;
}

void record_jointly(const Op& op, std::span<Tensor> values, const std::vector<Tensor>& inputs,
                    JointRule& rule, RecordOptions options) {
  const auto pointers = detail::pointers_to(inputs);
  detail::record_call<JointRules>({op, values, pointers, pointers}, [&] {
    return std::forward_as_tuple(op.name, std::move(rule), options);
  });
}

}  // namespace

void detail::record_call(const OpCall& call, MakeRules make_rules, const void* maker) {
  const std::vector<Tensor> computed = renew(call.outputs);
  if (context.observers != nullptr) Observers::on_op(call);
  if (context.rule != nullptr && context.rule->hears_every_read)
    RunningRule::current()->declare(call.inputs);

  Lineage lineage;
  bool is_constant = true;
  const auto note = [&](const Tensor& x) {
    if (is_plain(x)) return;
    is_constant = false;
    const bool is_frozen = counts_as_frozen(x);
    if (context.no_grad_scopes == 0) lineage.add(x, is_frozen);
    if (context.layer != nullptr && x.identity().owners != nullptr && !is_frozen)
      context.layer->on_use(x);
  };
  for (const Tensor* x : call.differentiable) {
    if (x != nullptr && x->defined()) note(*x);
  }
  for (const Tensor& x : computed) note(x);
  const auto has_gradient = [](const Tensor& value) { return is_floating(value.dtype()); };
  if (is_constant || std::ranges::none_of(call.outputs, has_gradient)) return;

  const auto any_input = [&](const auto& test) {
    const auto passes = [&](const Tensor* x) { return x != nullptr && x->defined() && test(*x); };
    return std::ranges::any_of(call.differentiable, passes) || std::ranges::any_of(computed, test);
  };
  std::shared_ptr<const OpRules> rules;
  for (Recording* tape = context.tapes; tape != nullptr; tape = tape->older) {
    if (!tape->expects_gradients()) continue;
    const bool is_needed = any_input(
        [&](const Tensor& x) { return x.identity().tape == tape->serial || tape->tracks(x); });
    if (is_needed && tape->pauses == 0) {
      if (rules == nullptr) rules = make_rules(maker);
      tape->add_op(call, computed, tape->older != nullptr ? rules : std::move(rules));
    }
    // Under NoGrad a result is constant to all but the tapes that were opened inside it.
    if (context.no_grad_scopes != 0 && tape->as_origin != nullptr &&
        (is_needed || any_input([&](const Tensor& x) { return tape->is_stray(x); }))) {
      lineage.add_origins(tape->as_origin);
    }
  }
  for (const Tensor& value : call.outputs) {
    if (has_gradient(value)) lineage.mark(value);
  }
}

Tensor record(const Op& op, Tensor value, const std::vector<Tensor>& inputs, JointRule rule,
              RecordOptions options) {
  record_jointly(op, {&value, 1}, inputs, rule, options);
  return value;
}

std::vector<Tensor> record(const Op& op, std::vector<Tensor> values,
                           const std::vector<Tensor>& inputs, JointRule rule,
                           RecordOptions options) {
  if (!values.empty()) record_jointly(op, values, inputs, rule, options);
  return values;
}

}  // namespace tapegrad
