#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/activations.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad::nn {

PReLU::PReLU(Integer num_parameters, double init)
    : weight(parameter(full({num_parameters}, init, DType::f32))) {}

Tensor Dropout2d::forward(const Tensor& x) const {
  if (x.dim() != 3 && x.dim() != 4)
    fail("dropout2d", "input {} must be [N, C, H, W] or [N, C, L]", x.shape());
  Shape channels{x.size(0), x.size(1), 1};
  if (x.dim() == 4) channels.push_back(1);
  const Tensor all = ones(channels, x.dtype()), kept = dropout(all, p, is_training());
  return kept.is(all) ? x : x * kept;
}

}  // namespace tapegrad::nn
