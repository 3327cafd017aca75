#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/observers.hpp"
#include "engine/recording.hpp"
#include "formula/trace.hpp"

namespace tapegrad {

using Role = detail::Identity::Role;

Tensor parameter(const Tensor& initial) {
  require_floating("parameter", initial);
  Tensor result = kernels::clone(initial);
  result.identity().role = Role::parameter;
  result.identity().owners = std::make_shared<detail::ParameterOwners>();
  return result;
}

bool is_parameter(const Tensor& x) { return x.identity().owners != nullptr; }
bool is_frozen(const Tensor& x) { return x.identity().role == Role::frozen_parameter; }

void set_frozen(const Tensor& parameter, bool frozen) {
  if (!is_parameter(parameter))
    fail("set_frozen", "tensor {} was not made by parameter()", parameter.shape());
  if (frozen == is_frozen(parameter)) return;
  for (const detail::Recording* tape = detail::context.tapes; tape != nullptr; tape = tape->older) {
    if (tape->is_probe) {
      fail("checkpoint",
           "a block must not freeze or unfreeze a parameter. Do so before the call, or use "
           "detach() of the parameter inside the block");
    }
  }
  parameter.identity().role = frozen ? Role::frozen_parameter : Role::parameter;
}

Tensor detach(const Tensor& x) {
  if (x.is_placeholder()) return detail::detach_placeholder(x);
  Tensor constant = x.alias();
  if (detail::context.observers != nullptr) {
    const std::array inputs{&x};
    Observers::on_op({"detach", {&constant, 1}, inputs, {}});
  }
  return constant;
}

void assign(const Writable& target, const Tensor& source) {
  using detail::context;
  for (const detail::Recording* tape = context.tapes; tape != nullptr; tape = tape->older) {
    if (tape->is_active() && (tape->tracks(source) || tape->is_stray(source)) &&
        !(tape->is_probe && is_frozen(source))) {
      fail("assign",
           "no gradient flows through a write in place. Build the result with ops such as "
           "slice_scatter or cat, or assign detach(source)");
    }
  }
  // The first run of a checkpointed block has already written to what lies outside it.
  if (target.storage().made_at() < context.recomputing_since) return;
  kernels::copy_into(target, source);
}

void assign(const Writable& target, Scalar value) {
  assign(target, full({}, value, target.dtype()));
}

}  // namespace tapegrad
