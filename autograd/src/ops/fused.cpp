#include "ops/fused.hpp"

#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/tape.hpp>

namespace tapegrad {

std::vector<Tensor> record_fused_backward(std::string_view op, const Backward& backward,
                                          const std::vector<Tensor>& inputs,
                                          const JointRule& kernel,
                                          const MultiOutputFunction& definition) {
  std::vector<size_t> wanted;
  std::vector<Tensor> values;
  {
    const NoGrad unrecorded;
    const std::vector<Tensor> found = kernel(backward);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!backward.wanted[i]) continue;
      wanted.push_back(i);
      const Shape& shape = inputs[i].shape();
      values.push_back(found[i].shape() == shape ? found[i] : sum_to_size(found[i], shape));
    }
  }

  // The kernel again, in plain ops: a function of the inputs followed by the outputs' gradients.
  const auto plain = [definition, wanted, count = inputs.size()](const std::vector<Tensor>& in) {
    const std::vector<Tensor> all =
        vjp(definition, {in.begin(), in.begin() + count}, std::span(in).subspan(count));
    std::vector<Tensor> chosen;
    chosen.reserve(wanted.size());
    for (const size_t i : wanted) chosen.push_back(all[i]);
    return chosen;
  };
  std::vector<Tensor> arguments = inputs;
  arguments.insert(arguments.end(), backward.gradients.begin(), backward.gradients.end());
  values = record(std::string(op) + "_backward", std::move(values), arguments,
                  [plain, arguments](const Backward& second) {
                    return vjp(plain, arguments, second.gradients);
                  },
                  {.keep_outputs = false});

  std::vector<Tensor> gradients(inputs.size());
  for (size_t i = 0; i < wanted.size(); ++i) gradients[wanted[i]] = std::move(values[i]);
  return gradients;
}

}  // namespace tapegrad
