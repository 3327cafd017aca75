#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/thread_state.hpp"

namespace tapegrad {

using Role = detail::Identity::Role;

Tensor parameter(const Tensor& initial) {
  require_floating("parameter", initial);
  Tensor result = kernels::clone(initial);
  result.identity().role = Role::parameter;
  return result;
}

bool is_parameter(const Tensor& x) { return x.identity().role == Role::parameter || is_frozen(x); }
bool is_frozen(const Tensor& x) { return x.identity().role == Role::frozen_parameter; }

void set_frozen(const Tensor& parameter, bool frozen) {
  if (!is_parameter(parameter))
    fail("set_frozen", "tensor {} was not made by parameter()", parameter.shape());
  parameter.identity().role = frozen ? Role::frozen_parameter : Role::parameter;
}

Tensor detach(const Tensor& x) { return x.alias(); }

void assign(const Tensor& target, const Tensor& source) {
  const detail::ThreadState& thread = detail::this_thread();
  const std::array inputs{&source};
  for (const auto& recording : thread.recordings) {
    if (thread.is_active(*recording) && recording->needs("assign", inputs)) {
      fail("assign",
           "no gradient flows through a write in place. Build the result with ops such as "
           "slice_scatter or cat, or assign detach(source)");
    }
  }
  kernels::copy_into(target, source);
}

void assign(const Tensor& target, Scalar value) { kernels::fill(target, value); }

}  // namespace tapegrad
