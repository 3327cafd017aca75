#include <tapegrad/autograd/ops/layer_norm.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/layer_norm.hpp>
#include <tapegrad/tensor/create.hpp>

namespace tapegrad::nn {

LayerNorm::LayerNorm(const Axes& normalized_shape, const LayerNormOptions& options)
    : shape_(normalized_shape), eps_(options.eps) {
  if (!options.elementwise_affine) return;
  weight = parameter(ones(shape_));
  if (options.bias) bias = parameter(zeros(shape_));
}

Tensor LayerNorm::forward(const Tensor& x) const {
  return layer_norm(x, shape_, weight, bias, eps_);
}

void LayerNorm::visit(Visitor& v) {
  v("weight", weight);
  v("bias", bias);
}

RMSNorm::RMSNorm(const Axes& normalized_shape, const RMSNormOptions& options)
    : shape_(normalized_shape), eps_(options.eps) {
  if (options.elementwise_affine) weight = parameter(ones(shape_));
}

Tensor RMSNorm::forward(const Tensor& x) const { return rms_norm(x, shape_, weight, eps_); }

void RMSNorm::visit(Visitor& v) { v("weight", weight); }

}  // namespace tapegrad::nn
