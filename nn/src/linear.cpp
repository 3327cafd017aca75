#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/nn/linear.hpp>

#include "default_init.hpp"

namespace tapegrad::nn {

Linear::Linear(Integer in_features, Integer out_features, LinearOptions options)
    : weight(uniform_parameter({out_features, in_features}, in_features)) {
  if (options.bias) bias = uniform_parameter({out_features}, in_features);
}

Tensor Linear::forward(const Tensor& x) const { return linear(x, weight, bias); }

void Linear::visit(Visitor& v) {
  v("weight", weight);
  v("bias", bias);
}

}  // namespace tapegrad::nn
