#pragma once

#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/nn/attention.hpp>
#include <tapegrad/nn/layer_norm.hpp>

#include <functional>

namespace tapegrad::nn {

struct TransformerOptions {
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  /// Any function without parameters, such as `silu` or `nn::GELU{}`.
  std::function<Tensor(const Tensor&)> activation = relu;
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;  ///< normalise the input of each branch, rather than each sum
  bool bias = true;
};

/// Self-attention, then a two-layer perceptron, each on a residual branch with a layer norm.
/// Called with `{.is_causal = true}`, it is the block of a decoder-only model.
class TransformerEncoderLayer : public Layer {
 public:
  TransformerEncoderLayer(Integer d_model, Integer nhead, const TransformerOptions& options = {});

  Tensor forward(const Tensor& x) const override { return (*this)(x, {}); }
  using Layer::operator();
  Tensor operator()(const Tensor& x, const AttentionMasks& masks, KVCache* cache = nullptr) const;

  void visit(Visitor& v) override;

  MultiheadAttention self_attn;
  Linear linear1, linear2;
  LayerNorm norm1, norm2;

 private:
  TransformerOptions options_;
};

/// The same with attention to `memory`, an encoder's output, between the two.
class TransformerDecoderLayer : public Module {
 public:
  TransformerDecoderLayer(Integer d_model, Integer nhead, const TransformerOptions& options = {});

  /// `tgt_masks` and `cache` are for the self-attention, and `memory_masks` for the other.
  Tensor operator()(const Tensor& tgt, const Tensor& memory, const AttentionMasks& tgt_masks = {},
                    const AttentionMasks& memory_masks = {}, KVCache* cache = nullptr) const;

  void visit(Visitor& v) override;

  MultiheadAttention self_attn, multihead_attn;
  Linear linear1, linear2;
  LayerNorm norm1, norm2, norm3;

 private:
  TransformerOptions options_;
};

}  // namespace tapegrad::nn
