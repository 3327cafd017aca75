#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

namespace tapegrad {

struct AttentionOptions {
  /// Broadcasts to [..., L, S]. If bool, true where a query may see a key; else added to the
  /// scores.
  Tensor attn_mask{};
  double dropout_p = 0;
  bool is_causal = false;         ///< query i sees keys 0 to i; this combines with a mask
  std::optional<double> scale{};  ///< 1 / √E by default
  /// Grouped-query attention: keys and values have fewer heads (axis -3) than the queries, and each
  /// serves a run of them.
  bool enable_gqa = false;
};

/// softmax(scale · query · keyᵀ + mask) · value, for [..., L, E], [..., S, E] and [..., S, V] whose
/// leading axes broadcast. A query that may see no key gives zeros. It never holds all L·S weights.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {});

/// The same for the three stacked in `qkv` [3, ..., L, E]. If that is a view of one projection,
/// nothing is copied in either pass.
Tensor packed_attention(const Tensor& qkv, const AttentionOptions& options = {});

/// The weights [..., L, S] that attention gives the values, before dropout.
Tensor attention_weights(const Tensor& query, const Tensor& key,
                         const AttentionOptions& options = {});

/// The bool `attn_mask` [L, S] of causal attention whose queries are those of the last L of S
/// positions: query i sees keys 0 to i + S - L.
Tensor causal_lower_right(Integer queries, Integer keys);

}  // namespace tapegrad
