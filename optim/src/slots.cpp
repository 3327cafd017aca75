#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include "names.hpp"

namespace tapegrad::optim {
namespace {

Tensor& add_slot(ParameterState& state, std::string_view name, const Shape& shape) {
  if (name.find('/') != std::string_view::npos)
    fail("slot", "the name \"{}\" must not contain a slash", name);
  state.slots.push_back({std::string(name), zeros(shape, state.parameter.dtype())});
  return state.slots.back().tensor;
}

}  // namespace

const Tensor* ParameterState::find(std::string_view slot_name) const {
  const auto found = std::ranges::find(slots, slot_name, &NamedTensor::name);
  return found == slots.end() ? nullptr : &found->tensor;
}

const Tensor& ParameterState::slot(std::string_view slot_name) const {
  if (const Tensor* found = find(slot_name)) return *found;
  fail("slot", "parameter \"{}\" has no slot \"{}\" after {} steps; it has {}", name, slot_name,
       steps, names_of(slots));
}

Tensor& Update::slot(std::string_view name, const Shape& shape) const {
  const auto found = std::ranges::find(state.slots, name, &NamedTensor::name);
  if (found == state.slots.end()) return add_slot(state, name, shape);
  Tensor& tensor = found->tensor;
  if (tensor.shape() != shape) {
    fail("slot", "\"{}\" of parameter \"{}\" has shape {}, not {}", name, state.name,
         tensor.shape(), shape);
  }
  if (tensor.dtype() != parameter.dtype()) tensor = kernels::cast(tensor, parameter.dtype());
  return tensor;
}

}  // namespace tapegrad::optim
