#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/attention.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/attention.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <limits>

#include "ops/fused.hpp"

namespace tapegrad {
namespace {

using kernels::Attention;
using kernels::uninitialized_rows_like;

constexpr std::string_view op = "attention";
constexpr double hidden = -std::numeric_limits<double>::infinity();

Shape leading_axes(const Tensor& x) { return x.shape().subrange(0, x.dim() - 2); }

Shape stack_of_matrices(Shape stack, int64_t rows, int64_t columns) {
  stack.push_back(rows);
  stack.push_back(columns);
  return stack;
}

Tensor additive_mask(const Tensor& mask, const Shape& scores, DType dtype) {
  if (!mask.defined()) return mask;
  if (!broadcasts_to(mask.shape(), scores)) {
    fail(op, "mask {} does not broadcast to the scores {}", mask.shape(), scores);
  }
  if (mask.dtype() == DType::boolean) return where(mask, zeros({}, dtype), hidden);
  if (!is_floating(mask.dtype())) fail(op, "a mask must be bool, f32 or f64, not {}", mask.dtype());
  return to(mask, dtype);
}

// Checks the arguments, broadcasts them and settles the defaults.
Attention describe(const Tensor& query, const Tensor& key, const Tensor& value,
                   const AttentionOptions& options) {
  require_floating(op, query);
  require_same_dtype(op, query, key);
  require_same_dtype(op, query, value);
  if (std::min({query.dim(), key.dim(), value.dim()}) < 2 || query.size(-1) != key.size(-1) ||
      key.size(-2) != value.size(-2)) {
    fail(op, "query {}, key {} and value {} must be [..., L, E], [..., S, E] and [..., S, V]",
         query.shape(), key.shape(), value.shape());
  }
  const auto heads = [](const Tensor& x) { return x.dim() < 3 ? 1 : x.size(-3); };
  if (heads(query) != heads(key) && heads(query) != 1 && heads(key) != 1) {
    fail(op,
         "query {} and key {} differ along axis -3; if groups of heads share their keys, set "
         "enable_gqa",
         query.shape(), key.shape());
  }
  const double p = options.dropout_p;
  if (!(p >= 0 && p <= 1)) fail(op, "dropout_p must be between 0 and 1, not {}", p);

  const Shape stack = broadcast_shapes(
      op, broadcast_shapes(op, leading_axes(query), leading_axes(key)), leading_axes(value));
  const auto stacked = [&](const Tensor& x) {
    return leading_axes(x) == stack ? x : expand(x, stack_of_matrices(stack, -1, -1));
  };
  const Shape scores = stack_of_matrices(stack, query.size(-2), key.size(-2));
  const auto depth = static_cast<double>(std::max<int64_t>(query.size(-1), 1));
  const BatchShard* shard = current_shard();
  return {stacked(query),
          stacked(key),
          stacked(value),
          additive_mask(options.attn_mask, scores, query.dtype()),
          options.is_causal,
          options.scale.value_or(1 / std::sqrt(depth)),
          p,
          p > 0 ? next_random_stream() : RandomStream(0),
          shard != nullptr ? shard->start_along(stack.numel()) : 0};
}

Tensor weights_of(const Attention& a) {
  Tensor scores = matmul(a.query, transpose(a.key, -2, -1)) * a.scale;
  if (a.mask.defined()) scores += a.mask;
  if (a.is_causal) {
    scores = masked_fill(scores, arange(a.key.size(-2)) > unsqueeze(arange(a.query.size(-2)), 1),
                         hidden);
  }
  const Tensor sees_nothing = sum(scores != hidden, -1, true) == 0;
  return masked_fill(softmax(masked_fill(scores, sees_nothing, 0), -1), sees_nothing, 0);
}

// `a` in plain ops, on other tensors of the same values.
Tensor definition(Attention a, const Tensor& query, const Tensor& key, const Tensor& value,
                  const Tensor& mask) {
  std::tie(a.query, a.key, a.value, a.mask) = std::tie(query, key, value, mask);
  const Tensor weights = weights_of(a);
  return matmul(a.dropout > 0 ? weights * kernels::attention_dropout_mask(a) : weights, value);
}

std::array<Attribute, 3> attributes_of(const Attention& a) {
  return {{{"scale", a.scale}, {"is_causal", a.is_causal}, {"dropout_p", a.dropout}}};
}

Tensor empty_like(const Tensor& x) { return uninitialized_rows_like(x, x.size(-1)); }

// The mask is the last input of both ops.
Tensor empty_mask_gradient(const Attention& a, const Backward& backward) {
  if (!backward.wanted.back()) return {};
  return uninitialized_rows_like(a.query, a.key.size(-2));
}

// Splits the heads into [groups, heads in a group], so that keys and values broadcast over a group.
Tensor in_groups(const Tensor& query, const Tensor& key, const Tensor& value,
                 AttentionOptions options, const auto& attend) {
  if (std::min({query.dim(), key.dim(), value.dim()}) < 3 || key.size(-3) != value.size(-3) ||
      key.size(-3) == 0 || query.size(-3) % key.size(-3) != 0) {
    fail(op,
         "with enable_gqa, key {} and value {} need one number of heads (axis -3), which "
         "divides that of query {}",
         key.shape(), value.shape(), query.shape());
  }
  const int64_t heads = query.size(-3), groups = key.size(-3);
  const auto grouped = [&](const Tensor& x) {
    if (!x.defined() || x.dim() < 3) return x;
    if (x.size(-3) == 1) return unsqueeze(x, -3);
    if (x.size(-3) != heads) fail(op, "mask {} must have 1 or {} heads", x.shape(), heads);
    Shape stack = x.shape().subrange(0, x.dim() - 3);
    stack.push_back(groups);
    stack.push_back(heads / groups);
    return reshape(x, stack_of_matrices(stack, x.size(-2), x.size(-1)));
  };
  options.attn_mask = grouped(options.attn_mask);
  options.enable_gqa = false;
  return flatten(attend(grouped(query), unsqueeze(key, -3), unsqueeze(value, -3), options), -4, -3);
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options) {
  if (options.enable_gqa)
    return in_groups(query, key, value, options, scaled_dot_product_attention);
  const Attention a = describe(query, key, value, options);
  return record_fused(
      {op, attributes_of(a)}, kernels::attention(a), {a.query, a.key, a.value, a.mask},
      [a](const Backward& backward) {
        const kernels::AttentionGradients g{empty_like(a.query), empty_like(a.key),
                                            empty_like(a.value), empty_mask_gradient(a, backward)};
        kernels::attention_backward(a, backward.gradient, g);
        return std::vector{g.query, g.key, g.value, g.scores};
      },
      [a](const std::vector<Tensor>& in) { return definition(a, in[0], in[1], in[2], in[3]); });
}

Tensor packed_attention(const Tensor& qkv, const AttentionOptions& options) {
  if (qkv.dim() < 3 || qkv.size(0) != 3) fail(op, "qkv {} must be [3, ..., L, E]", qkv.shape());
  const auto part = [](const Tensor& x, int i) { return kernels::select(x, 0, i); };
  const Attention a = describe(part(qkv, 0), part(qkv, 1), part(qkv, 2), options);
  return record_fused(
      {"packed_attention", attributes_of(a)}, kernels::attention(a), {qkv, a.mask},
      [a, qkv, part](const Backward& backward) {
        const Tensor g = empty_like(qkv), scores = empty_mask_gradient(a, backward);
        kernels::attention_backward(a, backward.gradient,
                                    {part(g, 0), part(g, 1), part(g, 2), scores});
        return std::vector{g, scores};
      },
      [a](const std::vector<Tensor>& in) {
        return definition(a, select(in[0], 0, 0), select(in[0], 0, 1), select(in[0], 0, 2), in[1]);
      });
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionOptions& options) {
  const auto weights = [](const auto&... arguments) { return weights_of(describe(arguments...)); };
  return options.enable_gqa ? in_groups(query, key, key, options, weights)
                            : weights(query, key, key, options);
}

Tensor causal_lower_right(Integer queries, Integer keys) {
  const int64_t rows = queries, columns = keys;
  if (rows < 0 || columns < 0)
    fail("causal_lower_right", "sizes {} and {} must not be negative", rows, columns);
  return arange(columns) <= unsqueeze(arange(columns - rows, columns), 1);
}

}  // namespace tapegrad
