#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/nn/kv_cache.hpp>
#include <tapegrad/tensor/print.hpp>

#include <limits>

namespace tapegrad::nn {
namespace {

constexpr std::string_view op = "KVCache";

Tensor appended(const Tensor& old, const Tensor& added) {
  if (!old.defined()) return added;
  if (added.dim() != old.dim() || added.size(-1) != old.size(-1) ||
      added.shape().subrange(0, added.dim() - 2) != old.shape().subrange(0, old.dim() - 2)) {
    fail(op, "{} cannot follow the cached {}; use a new cache for each batch of sequences",
         added.shape(), old.shape());
  }
  return cat({old, added}, -2);
}

Tensor combined(const Tensor& mask, const Tensor& seen) {
  if (!mask.defined()) return seen;
  if (mask.dtype() == DType::boolean) return logical_and(mask, seen);
  require_floating(op, mask);
  return where(seen, mask, -std::numeric_limits<double>::infinity());
}

}  // namespace

Tensor KVCache::attend(const Tensor& query, const Tensor& new_key, const Tensor& new_value,
                       AttentionOptions options) {
  const KVCache grown{appended(key, new_key), appended(value, new_value)};
  if (options.is_causal && query.size(-2) != grown.length()) {
    options.is_causal = false;
    if (query.size(-2) > 1) {
      options.attn_mask =
          combined(options.attn_mask, causal_lower_right(query.size(-2), grown.length()));
    }
  }
  Tensor result = scaled_dot_product_attention(query, grown.key, grown.value, options);
  *this = grown;
  return result;
}

}  // namespace tapegrad::nn
