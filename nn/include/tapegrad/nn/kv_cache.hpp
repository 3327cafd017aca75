#pragma once

#include <tapegrad/autograd/ops/attention.hpp>

namespace tapegrad::nn {

/// The keys and values that one attention layer has seen of a sequence, so that generating a token
/// computes only that token's own. A copy goes on independently.
struct KVCache {
  Tensor key{}, value{};  ///< [..., S, E] and [..., S, V]; undefined while it is empty

  int64_t length() const { return key.defined() ? key.size(-2) : 0; }

  /// Appends the keys and values, and attends to all of them. With `is_causal` the queries are
  /// those of the last positions: each sees the keys up to its own. A mask covers all the keys.
  Tensor attend(const Tensor& query, const Tensor& new_key, const Tensor& new_value,
                AttentionOptions options = {});
};

}  // namespace tapegrad::nn
