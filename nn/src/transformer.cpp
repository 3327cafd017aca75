#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/nn/transformer.hpp>

#include "naming_errors.hpp"

namespace tapegrad::nn {

TransformerEncoderLayer::TransformerEncoderLayer(Integer d_model, Integer nhead,
                                                 const TransformerOptions& options)
    : self_attn(
          d_model, nhead,
          {.dropout = options.dropout, .bias = options.bias, .batch_first = options.batch_first}),
      linear1(d_model, options.dim_feedforward, {.bias = options.bias}),
      linear2(options.dim_feedforward, d_model, {.bias = options.bias}),
      norm1(d_model, {.eps = options.layer_norm_eps, .bias = options.bias}),
      norm2(d_model, {.eps = options.layer_norm_eps, .bias = options.bias}),
      options_(options) {
  if (!options.activation) fail("TransformerEncoderLayer", "the activation is empty");
}

Tensor TransformerEncoderLayer::operator()(const Tensor& x, const AttentionMasks& masks) const {
  const int batch_axis = options_.batch_first || x.dim() < 3 ? 0 : 1;
  const auto drop = [&](const Tensor& y) {
    return dropout_with_batch_axis(y, batch_axis, options_.dropout, is_training());
  };
  const auto attend = [&](const Tensor& y) { return self_attn(y, masks); };
  const auto feed = [&](const Tensor& y) { return linear2(drop(options_.activation(linear1(y)))); };
  const auto residual = [&](const Tensor& y, const LayerNorm& norm, const auto& branch) {
    return options_.norm_first ? y + drop(branch(norm(y))) : norm(y + drop(branch(y)));
  };
  return naming_errors(*this, [&] { return residual(residual(x, norm1, attend), norm2, feed); });
}

void TransformerEncoderLayer::visit(Visitor& v) {
  v("self_attn", self_attn);
  v("linear1", linear1);
  v("linear2", linear2);
  v("norm1", norm1);
  v("norm2", norm2);
}

}  // namespace tapegrad::nn
