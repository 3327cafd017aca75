#include "engine/running_rule.hpp"

#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

namespace tapegrad::detail {
namespace {

// Those of the op, except that a lower thread limit around gradients() holds too.
Settings settings_for(const Node& node) {
  Settings settings = node.circumstances != nullptr ? node.circumstances->settings : Settings{};
  const int limit = context.settings.thread_limit;
  if (limit != 0 && (settings.thread_limit == 0 || limit < settings.thread_limit))
    settings.thread_limit = limit;
  return settings;
}

}  // namespace

RunningRule::RunningRule(const Recording& recording, const Node& node)
    : recording_(recording), node_(node), settings_(context.settings, settings_for(node)) {
  hears_every_read = context.has_active_tape;
  if (node.circumstances == nullptr) return;
  for (const Snapshot& snapshot : node.circumstances->snapshots) unchecked_.push_back(&snapshot);
}

void RunningRule::before_read(const Tensor& x) {
  if (!checks_reads) return;
  check_unchanged(x);
  const auto is_x = [&](const Tensor& read) { return read.is(x); };
  if (hears_every_read && is_tracked(x) && std::ranges::none_of(raw_reads_, is_x))
    raw_reads_.push_back(x);
}

void RunningRule::check_unchanged(const Tensor& x) {
  const Storage& storage = x.storage();
  bool has_changed = storage.made_at() <= node_.time && node_.time < storage.written_at();
  if (!unchecked_.empty()) {
    const ScopedValue unobserved(checks_reads, false);
    std::erase_if(unchecked_, [&](const Snapshot* snapshot) {
      if (!snapshot->input.shares_storage_with(x)) return false;
      has_changed = has_changed || !kernels::same_bits(snapshot->input, snapshot->copy);
      return true;
    });
  }
  if (has_changed) {
    fail(node_.op,
         "its gradient needs a tensor that was changed in place after the op ran; call "
         "gradients() before the change, or give the op a clone()");
  }
}

const Edge* RunningRule::edge_to(const Tensor& parameter) const {
  for (uint32_t i = 0; i < node_.input_count; ++i) {
    const Edge& edge = recording_.input_of(node_, i);
    if (edge.leads_to(parameter)) return &edge;
  }
  return nullptr;
}

void RunningRule::declare(Inputs inputs) {
  std::erase_if(raw_reads_, [&](const Tensor& read) {
    return std::ranges::any_of(inputs, [&](const Tensor* x) { return x->is(read); });
  });
}

bool was_frozen(const Tensor& parameter) {
  const Edge* edge = RunningRule::current()->edge_to(parameter);
  return edge != nullptr ? edge->was_frozen() : is_frozen(parameter);
}

}  // namespace tapegrad::detail
