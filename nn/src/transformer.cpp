#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/nn/transformer.hpp>

#include "naming_errors.hpp"

namespace tapegrad::nn {
namespace {

MultiheadAttention attention_for(int64_t d_model, int64_t nhead, const TransformerOptions& o) {
  if (!o.activation) fail("Transformer", "the activation is empty");
  return {d_model, nhead, {.dropout = o.dropout, .bias = o.bias, .batch_first = o.batch_first}};
}

LayerNorm norm_for(int64_t d_model, const TransformerOptions& o) {
  return LayerNorm(d_model, {.eps = o.layer_norm_eps, .bias = o.bias});
}

// The steps that encoder and decoder layers are made of.
struct Branches {
  const TransformerOptions& options;
  bool training;

  Tensor drop(const Tensor& x) const {
    const int batch_axis = options.batch_first || x.dim() < 3 ? 0 : 1;
    return dropout_with_batch_axis(x, batch_axis, options.dropout, training);
  }
  Tensor residual(const Tensor& x, const LayerNorm& norm, const auto& branch) const {
    return options.norm_first ? x + drop(branch(norm(x))) : norm(x + drop(branch(x)));
  }
  Tensor feed_forward(const Tensor& x, const LayerNorm& norm, const Linear& first,
                      const Linear& second) const {
    return residual(x, norm,
                    [&](const Tensor& y) { return second(drop(options.activation(first(y)))); });
  }
};

}  // namespace

TransformerEncoderLayer::TransformerEncoderLayer(Integer d_model, Integer nhead,
                                                 const TransformerOptions& options)
    : self_attn(attention_for(d_model, nhead, options)),
      linear1(d_model, options.dim_feedforward, {.bias = options.bias}),
      linear2(options.dim_feedforward, d_model, {.bias = options.bias}),
      norm1(norm_for(d_model, options)),
      norm2(norm_for(d_model, options)),
      options_(options) {}

Tensor TransformerEncoderLayer::operator()(const Tensor& x, const AttentionMasks& masks,
                                           KVCache* cache) const {
  const auto attend = [&](const Tensor& y) { return self_attn(y, masks, cache); };
  return naming_errors(*this, [&] {
    const Branches branches{options_, is_training()};
    return branches.feed_forward(branches.residual(x, norm1, attend), norm2, linear1, linear2);
  });
}

void TransformerEncoderLayer::visit(Visitor& v) {
  v("self_attn", self_attn);
  v("linear1", linear1);
  v("linear2", linear2);
  v("norm1", norm1);
  v("norm2", norm2);
}

TransformerDecoderLayer::TransformerDecoderLayer(Integer d_model, Integer nhead,
                                                 const TransformerOptions& options)
    : self_attn(attention_for(d_model, nhead, options)),
      multihead_attn(attention_for(d_model, nhead, options)),
      linear1(d_model, options.dim_feedforward, {.bias = options.bias}),
      linear2(options.dim_feedforward, d_model, {.bias = options.bias}),
      norm1(norm_for(d_model, options)),
      norm2(norm_for(d_model, options)),
      norm3(norm_for(d_model, options)),
      options_(options) {}

Tensor TransformerDecoderLayer::operator()(const Tensor& tgt, const Tensor& memory,
                                           const AttentionMasks& tgt_masks,
                                           const AttentionMasks& memory_masks,
                                           KVCache* cache) const {
  const auto attend = [&](const Tensor& y) { return self_attn(y, tgt_masks, cache); };
  const auto attend_to_memory = [&](const Tensor& y) {
    return multihead_attn(y, memory, memory, memory_masks);
  };
  return naming_errors(*this, [&] {
    if (cache != nullptr && memory_masks.is_causal)
      fail("Transformer", "with a cache, give the memory an attn_mask in place of is_causal");
    const Branches branches{options_, is_training()};
    const Tensor x =
        branches.residual(branches.residual(tgt, norm1, attend), norm2, attend_to_memory);
    return branches.feed_forward(x, norm3, linear1, linear2);
  });
}

void TransformerDecoderLayer::visit(Visitor& v) {
  v("self_attn", self_attn);
  v("multihead_attn", multihead_attn);
  v("linear1", linear1);
  v("linear2", linear2);
  v("norm1", norm1);
  v("norm2", norm2);
  v("norm3", norm3);
}

}  // namespace tapegrad::nn
