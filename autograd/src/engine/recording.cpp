#include "engine/recording.hpp"

#include <tapegrad/tensor/print.hpp>

namespace tapegrad::detail {

uint32_t Recording::find(const Tensor& x) const {
  const Identity& identity = x.identity();
  if (identity.tape == serial) return identity.node;
  if (identity.tape != 0) {
    const auto shared = shared_results_.find({identity.tape, identity.node});
    if (shared != shared_results_.end()) return shared->second;
  }
  if (sources_.empty()) return untracked;
  const auto source = sources_.find(x.id());
  return source == sources_.end() ? untracked : source->second;
}

bool Recording::needs(std::string_view op, Inputs inputs) const {
  bool needed = false;
  for (const Tensor* input : inputs) {
    if (!input->defined()) continue;
    if (tracks_as_parameter(*input) || find(*input) != untracked) {
      needed = true;
    } else if (options.track_parameters && input->identity().role == Identity::Role::derived) {
      fail(op,
           "input {} was computed from a parameter outside this tape (before it opened, on another "
           "thread or under an earlier tape), so that parameter would get no gradient. Compute it "
           "after opening the tape; if it is meant to be constant, use detach(x) or NoGrad",
           input->shape());
    }
  }
  return needed;
}

void Recording::add_op(std::string_view op, const Tensor& value, Inputs inputs,
                       std::shared_ptr<const OpRules> rules) {
  const auto first_input = static_cast<uint32_t>(edges_.size());
  for (const Tensor* input : inputs) {
    uint32_t from = input->defined() ? find(*input) : untracked;
    if (from != untracked) {
      if (input->written_at() != 0 && !nodes[from].op.empty() &&
          input->written_at() > nodes[from].time) {
        fail(op, "its input was changed in place after {} made it, so the gradient would be wrong",
             nodes[from].op);
      }
    } else if (input->defined() && tracks_as_parameter(*input)) {
      from = add_source(*input);
    }
    edges_.push_back(from);
  }

  const auto index = static_cast<uint32_t>(nodes.size());
  Node& node = nodes.emplace_back(op, value);
  node.first_input = first_input;
  node.input_count = static_cast<uint32_t>(inputs.size());
  if (rules->reads_output()) node.tensor = value;
  node.rules = std::move(rules);

  Identity& identity = value.identity();
  if (identity.tape == 0) {
    identity.tape = serial;
    identity.node = index;
  } else {
    shared_results_.emplace(std::pair(identity.tape, identity.node), index);
  }
}

uint32_t Recording::add_source(const Tensor& x) {
  uint32_t index = find(x);
  if (index == untracked) {
    index = static_cast<uint32_t>(nodes.size());
    nodes.emplace_back("", x);
    sources_.emplace(x.id(), index);
  }
  nodes[index].reported = true;
  nodes[index].tensor = x;
  return index;
}

void Recording::clear() {
  nodes.clear();
  edges_.clear();
  shared_results_.clear();
  sources_.clear();
}

}  // namespace tapegrad::detail
