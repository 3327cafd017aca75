#pragma once

#include <tapegrad/autograd/grad.hpp>
#include <tapegrad/autograd/record.hpp>

namespace tapegrad {

/// `record` for an op whose gradients come from one kernel, which cannot be differentiated again.
/// Where they may be, they come instead from `definition`: the same op, written with plain ops.
template <class Kernel, class Definition>
Tensor record_fused(std::string_view op, Tensor value, const std::vector<Tensor>& inputs,
                    Kernel kernel, Definition definition) {
  return record(op, std::move(value), inputs, [=](const Backward& backward) {
    return is_recording() ? vjp(definition, inputs, backward.gradient) : kernel(backward);
  });
}

}  // namespace tapegrad
