#include "model_state.hpp"

#include <tapegrad/nn/walk.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <unordered_set>

namespace tapegrad {

NamedTensors parameters_of(const optim::Optimizer& optimizer) {
  NamedTensors parameters;
  for (const auto& state : optimizer.states()) parameters.push_back({state.name, state.parameter});
  return parameters;
}

NamedTensors parameters_outside(const nn::Module& model, const optim::Optimizer& optimizer) {
  std::unordered_set<const void*> inside;
  for (const NamedTensor& own : model.parameters()) inside.insert(own.tensor.id());
  NamedTensors outside = parameters_of(optimizer);
  std::erase_if(outside, [&](const NamedTensor& one) { return inside.contains(one.tensor.id()); });
  return outside;
}

std::vector<Member> buffers_of(nn::Module& model) {
  std::vector<Member> buffers;
  nn::walk(model, {.buffer = [&](const std::string& path, Tensor& buffer) {
             if (buffer.defined()) buffers.push_back({path, &buffer});
           }});
  return buffers;
}

bool Backup::Entry::has_changed() const {
  return !original.is(*member.variable) || original.written_at() != written_at;
}

void Backup::update(std::vector<Member> members) {
  entries_.resize(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    Entry& entry = entries_[i];
    entry.member = std::move(members[i]);
    if (!entry.has_changed()) continue;
    entry.original = *entry.member.variable;
    entry.copy = kernels::clone(entry.original);
    entry.written_at = entry.original.written_at();
  }
}

void Backup::restore() const {
  for (const Entry& entry : entries_) {
    *entry.member.variable = entry.original;
    if (entry.has_changed()) kernels::copy_into(entry.original, entry.copy);
  }
}

}  // namespace tapegrad
