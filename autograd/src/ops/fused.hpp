#pragma once

#include <tapegrad/autograd/grad.hpp>
#include <tapegrad/autograd/record.hpp>

namespace tapegrad {

/// Runs `kernel`, and records its gradients as one op on `inputs` and the incoming gradients.
std::vector<Tensor> record_fused_backward(std::string_view op, const Backward& backward,
                                          const std::vector<Tensor>& inputs,
                                          const JointRule& kernel,
                                          const MultiOutputFunction& definition);

/// `record` for an op whose gradients all come from one `kernel`. Only if they are differentiated
/// in turn does `definition` run: the same op, written with plain ops. `Values` is a tensor or a
/// list of them, and the op's name must last.
template <class Values, class Kernel, class Definition>
Values record_fused(const Op& op, Values values, const std::vector<Tensor>& inputs, Kernel kernel,
                    Definition definition) {
  auto rule = [name = op.name, inputs, kernel, definition](const Backward& backward) {
    if (!is_recording()) return kernel(backward);
    return record_fused_backward(name, backward, inputs, kernel,
                                 [definition](const std::vector<Tensor>& in) {
                                   return std::vector<Tensor>{definition(in)};
                                 });
  };
  return record(op, std::move(values), inputs, std::move(rule), {.keep_outputs = false});
}

}  // namespace tapegrad
