#include "holdings.hpp"

namespace tapegrad::optim {

Holdings::~Holdings() {
  for (const auto& owners : held_) --owners->optimizers;
}

void Holdings::add(const Tensor& parameter) {
  detail::ParameterOwners& owners = *held_.emplace_back(parameter.identity().owners);
  ++owners.optimizers;
  owners.is_listed = true;
  const std::lock_guard lock(owners.mutex);
  if (owners.listing != nullptr) listings_.insert(owners.listing);
}

void Holdings::check_left_out(std::string_view op, const Gradients& gradients) {
  std::vector<Tensor> doubtful;
  for (const Gradients::Entry& entry : gradients) {
    const auto& owners = entry.source.identity().owners;
    if (owners != nullptr && owners->optimizers == 0 &&
        !left_out_on_purpose_.contains(owners->serial)) {
      doubtful.push_back(entry.source);
    }
  }
  if (doubtful.empty()) return;
  for (const auto& listing : listings_) listing->check_left_out(op, doubtful);
  // Only a cache, which must not grow in a loop that makes new parameters at every step.
  if (left_out_on_purpose_.size() > 16 * gradients.size()) left_out_on_purpose_.clear();
  for (const Tensor& x : doubtful) left_out_on_purpose_.insert(x.identity().owners->serial);
}

}  // namespace tapegrad::optim
