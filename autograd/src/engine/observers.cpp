#include "engine/observers.hpp"

#include <tapegrad/autograd/tape.hpp>

namespace tapegrad {

using detail::context;

OpObserver::OpObserver() : older_(std::exchange(context.observers, this)) {}

OpObserver::~OpObserver() {
  OpObserver** link = &context.observers;
  while (*link != nullptr && *link != this) link = &(*link)->older_;
  if (*link == this) *link = older_;
}

template <class Event>
void Observers::notify(const Event& event) {
  OpObserver* const newest = context.observers;
  if (newest == nullptr) return;
  const detail::ScopedValue<OpObserver*> unobserved(context.observers, nullptr);
  const NoGrad unrecorded;
  for (OpObserver* observer = newest; observer != nullptr; observer = observer->older_)
    event(*observer);
}

void Observers::on_op(const detail::OpCall& call) {
  notify([&](OpObserver& observer) {
    const detail::ScopedValue attributes(observer.attributes_, call.op.attributes);
    const detail::ScopedValue<std::span<const Tensor>> outputs(observer.outputs_, call.outputs);
    observer.on_op(call.op.name, call.outputs[0], call.inputs);
  });
}

void Observers::before_backward(std::string_view op) {
  notify([&](OpObserver& observer) { observer.before_backward(op); });
}

void Observers::after_backward(std::string_view op, std::span<const Tensor> gradients) {
  notify([&](OpObserver& observer) { observer.after_backward(op, gradients); });
}

}  // namespace tapegrad
