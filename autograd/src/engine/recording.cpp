#include "engine/recording.hpp"

#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <set>

namespace tapegrad::detail {
namespace {

using Role = Identity::Role;

class FailingRules final : public OpRules {
 public:
  FailingRules(std::string_view op, std::string cause) : op_(op), cause_(std::move(cause)) {}

  bool reads_output() const override { return false; }
  void apply(const Backward& /*backward*/, std::span<Tensor> /*gradients*/) const override {
    throw Error(op_, cause_);
  }

 private:
  std::string op_, cause_;
};

std::string stray_input(const Tensor& x) {
  return fmt::format(
      "its input {} was computed from a parameter or a watched tensor outside this tape (before it "
      "opened, on another thread, by an earlier tape's gradients(), by a Dataset or an image "
      "function, or in a checkpointed block that did not return it), so a gradient would be lost. "
      "Compute it with ops on this tape; for a gradient of a gradient use nested tapes; if it is "
      "meant to be constant, use detach(x) or NoGrad",
      x.shape());
}

}  // namespace

std::shared_ptr<const OpRules> failing_rules(std::string_view op, std::string cause) {
  return std::make_shared<FailingRules>(op, std::move(cause));
}

Recording::Recording(uint64_t serial, TapeOptions options) : serial(serial), options(options) {
  if (context.no_grad_scopes == 0) return;
  as_origin = std::make_shared<std::vector<uint64_t>>(1, serial);
  if (!options.track_parameters) return;
  // Under NoGrad nothing is marked as computed from a parameter. But an open tape that tracks
  // parameters alone, as that of an optimizer's step does, has marked just those tensors.
  for (const Recording* tape = context.tapes; tape != nullptr; tape = tape->older) {
    if (tape->expects_gradients() && tape->options.track_parameters && !tape->is_probe &&
        tape->origins_.empty()) {
      add_origin(tape->serial);
    }
  }
}

uint32_t Recording::find(const Tensor& x) const {
  const Identity& identity = x.identity();
  if (identity.tape == serial) return identity.node;
  if (identity.tape != 0) {
    const auto shared = shared_results_.find({identity.tape, identity.node});
    if (shared != shared_results_.end()) return shared->second;
  }
  if (sources_.empty()) return Edge::constant;
  const auto source = sources_.find(x.id());
  return source == sources_.end() ? Edge::constant : source->second;
}

bool Recording::adopts(const Tensor& x) const {
  const Identity& identity = x.identity();
  if (is_probe) {
    return identity.role != Role::constant || identity.tape != 0 || identity.origins != nullptr ||
           identity.watch_id != 0;
  }
  return options.track_parameters && identity.owners != nullptr && !counts_as_frozen(x);
}

bool Recording::tracks(const Tensor& x) const {
  if (x.identity().tape == serial || adopts(x)) return true;
  const uint32_t node = find(x);
  // A parameter that has a node, but is not adopted, was frozen after its first use.
  return node != Edge::constant && (!nodes[node].is_source || nodes[node].is_watched);
}

bool Recording::is_stray(const Tensor& x) const {
  const Identity& identity = x.identity();
  const auto is_mine = [this](uint64_t id) { return id == serial || origins_.contains(id); };
  return ((options.track_parameters && identity.role == Role::derived) ||
          (identity.origins != nullptr && std::ranges::any_of(*identity.origins, is_mine))) &&
         !tracks(x);
}

Edge Recording::connect(const Tensor& x) {
  if (x.identity().tape == serial) return {x.identity().node};
  Edge edge{Edge::constant};
  if (tracks(x)) {
    edge.from = find(x);
    if (!edge.is_tracked()) edge.from = add_source(x);
  } else if (is_stray(x)) {
    edge.from = Edge::stray;
  }
  if (x.identity().owners != nullptr) edge.use = Edge::tag_of(x) + (counts_as_frozen(x) ? 1 : 0);
  return edge;
}

uint32_t Recording::add_source(const Tensor& x) {
  const auto index = static_cast<uint32_t>(nodes.size());
  Node& node = nodes.emplace_back("", x);
  node.is_source = node.is_reported = true;
  node.tensor = x;
  sources_.emplace(x.id(), index);
  return index;
}

uint32_t Recording::watch(const Tensor& x) {
  uint32_t index = find(x);
  if (index == Edge::constant) index = add_source(x);
  nodes[index].is_reported = nodes[index].is_watched = true;
  nodes[index].tensor = x;
  return index;
}

void Recording::add_op(const OpCall& call, std::span<const Tensor> computed,
                       std::shared_ptr<const OpRules> rules) {
  const std::string_view op = call.op.name;
  const auto first_input = static_cast<uint32_t>(edges_.size());
  for (const Tensor* x : call.differentiable) {
    const Edge edge = x != nullptr && x->defined() ? connect(*x) : Edge{Edge::constant};
    edges_.emplace_back(edge);
    if (edge.from == Edge::stray) {
      rules = failing_rules(op, stray_input(*x));
    } else if (edge.is_tracked() && is_overwritten(edge.from, *x)) {
      rules = failing_rules(
          op, fmt::format("its input was changed in place after {} made it, so the gradient "
                          "would be wrong",
                          nodes[edge.from].op));
    }
  }
  for (const Tensor& value : computed) {
    const Edge edge = connect(value);  // it may be a parameter itself
    // The block's second run must track all that the value depends on, to make the check below.
    if (is_probe) edges_.emplace_back(edge);
  }
  if (!computed.empty() && !is_probe && !sources_of(computed, call.inputs).empty()) {
    rules = failing_rules(op,
                          "its value depends on a tracked tensor that is none of its inputs, "
                          "which would get no gradient. Give that tensor a rule with wrt(), or "
                          "compute the value from detach() of it");
  }

  const auto first_output = static_cast<uint32_t>(nodes.size());
  const bool keeps_outputs = !is_probe && rules->reads_output();
  for (const Tensor& value : call.outputs) {
    const auto index = static_cast<uint32_t>(nodes.size());
    Node& node = nodes.emplace_back(op, value);
    node.first_input = first_input;
    node.input_count = static_cast<uint32_t>(edges_.size()) - first_input;
    node.output_position = index - first_output;
    if (keeps_outputs) node.tensor = value;
    if (!is_floating(value.dtype())) continue;

    Identity& identity = value.identity();
    if (identity.tape == 0) {
      identity.tape = serial;
      identity.node = index;
    } else {
      shared_results_.emplace(std::pair(identity.tape, identity.node), index);
    }
  }
  if (is_probe) return;
  nodes[first_output].rules = std::move(rules);
  nodes[first_output].circumstances = circumstances_of(call.inputs);
}

std::unique_ptr<Circumstances> Recording::circumstances_of(Inputs inputs) {
  const auto is_exposed = [](const Tensor* x) { return x->defined() && x->storage().is_exposed(); };
  if (context.settings == Settings{} && std::ranges::none_of(inputs, is_exposed)) return nullptr;

  auto result = std::make_unique<Circumstances>(Circumstances{context.settings});
  if (context.settings.shard != nullptr) {
    result->shard = *context.settings.shard;
    result->settings.shard = &result->shard;
  }
  const ScopedValue<ReadObserver*> unobserved(context.rule, nullptr);
  for (const Tensor* x : inputs) {
    if (!is_exposed(x)) continue;
    Tensor& copy = latest_copies_[x->address()];
    if (!copy.defined() || !kernels::same_bits(copy, *x)) copy = kernels::clone(*x);
    result->snapshots.push_back({*x, copy});
  }
  return result;
}

std::vector<uint32_t> Recording::sources_of(std::span<const Tensor> outputs, Inputs known) const {
  std::set<uint32_t> reached, pending;
  for (const Tensor* x : known) {
    if (x->defined()) reached.insert(is_stray(*x) ? Edge::stray : find(*x));
  }
  const auto reach = [&](uint32_t node) {
    if (node != Edge::constant && reached.insert(node).second) pending.insert(node);
  };
  for (const Tensor& x : outputs)
    reach(tracks(x) ? find(x) : is_stray(x) ? Edge::stray : Edge::constant);

  std::vector<uint32_t> sources;
  while (!pending.empty()) {
    const uint32_t index = pending.extract(std::prev(pending.end())).value();
    if (index == Edge::stray || nodes[index].is_source) {
      sources.push_back(index);
      continue;
    }
    for (uint32_t i = 0; i < nodes[index].input_count; ++i) reach(input_of(nodes[index], i).from);
  }
  std::ranges::reverse(sources);
  return sources;
}

void Recording::clear() {
  nodes.clear();
  edges_.clear();
  shared_results_.clear();
  sources_.clear();
  latest_copies_.clear();
}

}  // namespace tapegrad::detail
