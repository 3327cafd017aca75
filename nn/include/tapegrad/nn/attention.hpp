#pragma once

#include <tapegrad/nn/kv_cache.hpp>
#include <tapegrad/nn/linear.hpp>

#include <optional>

namespace tapegrad::nn {

/// What each of L queries may not see of S keys. As in PyTorch's layers, a bool mask hides where
/// it is true, and any other is added to the scores. All three combine.
struct AttentionMasks {
  OptionsNeedNames need_names{};
  Tensor key_padding_mask{};  ///< [N, S]
  Tensor attn_mask{};         ///< [L, S] or [N·heads, L, S]
  bool is_causal = false;     ///< query i sees keys 0 to i; it needs no mask
};

struct MultiheadAttentionOptions {
  OptionsNeedNames need_names{};
  double dropout = 0;  ///< of the attention weights
  bool bias = true;
  std::optional<int64_t> kdim{}, vdim{};  ///< the widths of keys and values, if not `embed_dim`
  bool batch_first = false;
};

/// Sequences are [L, N, E], or [N, L, E] with `batch_first`, or [L, E] alone.
class MultiheadAttention : public Layer {
 public:
  MultiheadAttention(Integer embed_dim, Integer num_heads,
                     const MultiheadAttentionOptions& options = {});

  /// Self-attention.
  Tensor forward(const Tensor& x) const override { return (*this)(x, x, x); }
  using Layer::operator();
  /// With a cache, `x` continues the sequences of the earlier calls, and S counts their keys too.
  Tensor operator()(const Tensor& x, const AttentionMasks& masks, KVCache* cache = nullptr) const {
    return attend(x, x, x, masks, cache);
  }
  Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    const AttentionMasks& masks = {}) const {
    return attend(query, key, value, masks, nullptr);
  }

  /// Each head's weights before dropout: [N, heads, L, S], or [heads, L, S] for one sequence.
  Tensor weights(const Tensor& query, const Tensor& key, const AttentionMasks& masks = {}) const;

  void visit(Visitor& v) override;

  Tensor in_proj_weight;                               ///< [3·E, E], if keys and values are E wide
  Tensor q_proj_weight, k_proj_weight, v_proj_weight;  ///< otherwise
  Tensor in_proj_bias;                                 ///< [3·E], or undefined
  Linear out_proj;

 private:
  Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
                const AttentionMasks& masks, KVCache* cache) const;
  /// The query, key or value (`part` 0, 1 or 2) as [N, heads, length, E / heads].
  Tensor project(int part, const Tensor& x) const;
  void check_input(int part, const Tensor& x, const Tensor& query) const;
  /// The masks as one that is added to the scores [N, heads, L, S], or undefined.
  Tensor merge(const AttentionMasks& masks, const Tensor& query, int64_t keys) const;
  int length_axis(const Tensor& x) const { return x.dim() == 3 && options_.batch_first ? 1 : 0; }
  int64_t batch_size(const Tensor& x) const {
    return x.dim() == 3 ? x.size(1 - length_axis(x)) : 1;
  }

  int64_t width_, heads_;
  MultiheadAttentionOptions options_;
};

}  // namespace tapegrad::nn
