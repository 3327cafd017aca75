#include <tapegrad/autograd/gradients.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {

const Tensor* Gradients::find(const Tensor& source) const {
  const auto position = positions_.find(source.id());
  return position == positions_.end() ? nullptr : &entries_[position->second].gradient;
}

const Tensor& Gradients::operator[](const Tensor& source) const {
  if (const Tensor* gradient = find(source)) {
    if (is_parameter(source)) source.identity().owners->is_handled_by_user = true;
    return *gradient;
  }
  const std::string_view cause =
      is_frozen(source) ? "it is frozen"
      : is_parameter(source)
          ? "the loss does not depend on it"
          : "the loss does not depend on it, or it was not given to tape.watch() before its use";
  fail("gradients", "there is none for this tensor of shape {}: {}", source.shape(), cause);
}

void Gradients::set(const Tensor& source, Tensor gradient) {
  require_same_dtype("gradients", source, gradient);
  if (gradient.shape() != source.shape()) {
    fail("gradients", "gradient {} does not match its tensor {}", gradient.shape(), source.shape());
  }
  const auto [position, is_new] = positions_.try_emplace(source.id(), entries_.size());
  if (is_new) entries_.push_back({source, {}});
  entries_[position->second].gradient = std::move(gradient);
}

Gradients& Gradients::operator+=(const Gradients& other) {
  for (const auto& [source, gradient] : other) {
    const Tensor* mine = find(source);
    set(source, mine != nullptr ? *mine + gradient : gradient);
  }
  return *this;
}

Gradients& Gradients::operator*=(double factor) {
  for (Entry& entry : entries_) entry.gradient = entry.gradient * factor;
  return *this;
}

Gradients& Gradients::operator/=(double divisor) { return *this *= 1 / divisor; }

}  // namespace tapegrad
