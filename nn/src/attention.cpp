#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/attention.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/attention.hpp>
#include <tapegrad/nn/init.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <limits>

#include "naming_errors.hpp"

namespace tapegrad::nn {
namespace {

constexpr std::string_view op = "MultiheadAttention";

Tensor xavier_parameter(int64_t rows, int64_t columns) {
  Tensor weight = parameter(zeros({rows, columns}));
  init::xavier_uniform(weight);
  return weight;
}

Tensor additive(const Tensor& mask, DType dtype) {
  if (is_floating(mask.dtype())) return mask;
  if (mask.dtype() != DType::boolean)
    fail(op, "a mask must be bool, f32 or f64, not {}", mask.dtype());
  return where(mask, -std::numeric_limits<double>::infinity(), zeros({}, dtype));
}

// A view of `parts` projections, side by side in `x`, as [parts, N, heads, length, features].
Tensor split_heads(const Tensor& x, int length_axis, int64_t parts, int64_t heads) {
  const int64_t second = x.dim() == 3 ? x.size(1) : 1;
  return permute(reshape(x, {x.size(0), second, parts, heads, x.size(-1) / (parts * heads)}),
                 {2, 1 - length_axis, 3, length_axis, 4});
}

// The inverse for one part. It too is a view, as attention lays its result out like the query.
Tensor merge_heads(const Tensor& x, int length_axis, const Shape& shape) {
  return reshape(permute(x, length_axis == 0 ? Axes{2, 0, 1, 3} : Axes{0, 2, 1, 3}), shape);
}

}  // namespace

MultiheadAttention::MultiheadAttention(Integer embed_dim, Integer num_heads,
                                       const MultiheadAttentionOptions& options)
    : out_proj(embed_dim, embed_dim, {.bias = options.bias}),
      width_(embed_dim),
      heads_(num_heads),
      options_(options) {
  if (width_ < 1 || heads_ < 1 || width_ % heads_ != 0) {
    fail(op, "embed_dim {} must be a positive multiple of num_heads {}", width_, heads_);
  }
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    fail(op, "dropout must be between 0 and 1, not {}", options.dropout);
  }
  const int64_t kdim = options.kdim.value_or(width_), vdim = options.vdim.value_or(width_);
  if (kdim == width_ && vdim == width_) {
    in_proj_weight = xavier_parameter(3 * width_, width_);
  } else {
    q_proj_weight = xavier_parameter(width_, width_);
    k_proj_weight = xavier_parameter(width_, kdim);
    v_proj_weight = xavier_parameter(width_, vdim);
  }
  if (options.bias) {
    in_proj_bias = parameter(zeros({3 * width_}));
    init::zeros(out_proj.bias);
  }
}

Tensor MultiheadAttention::attend(const Tensor& query, const Tensor& key, const Tensor& value,
                                  const AttentionMasks& masks, KVCache* cache) const {
  return naming_errors(*this, [&] {
    check_input(0, query, query);
    check_input(1, key, query);
    check_input(2, value, query);
    const int axis = length_axis(query);
    const int64_t length = key.size(axis) + (cache != nullptr ? cache->length() : 0);
    const AttentionOptions options{.attn_mask = merge(masks, query, length),
                                   .dropout_p = is_training() ? options_.dropout : 0,
                                   .is_causal = masks.is_causal};
    Tensor heads;
    if (key.is(query) && value.is(query)) {
      const Tensor qkv = split_heads(linear(query, in_proj_weight, in_proj_bias), axis, 3, heads_);
      heads = cache != nullptr
                  ? cache->attend(select(qkv, 0, 0), select(qkv, 0, 1), select(qkv, 0, 2), options)
                  : packed_attention(qkv, options);
    } else {
      const Tensor queries = project(0, query), keys = project(1, key), values = project(2, value);
      heads = scaled_dot_product_attention(queries, keys, values, options);
    }
    return out_proj(merge_heads(heads, axis, query.shape()));
  });
}

Tensor MultiheadAttention::weights(const Tensor& query, const Tensor& key,
                                   const AttentionMasks& masks) const {
  return naming_errors(*this, [&] {
    check_input(0, query, query);
    check_input(1, key, query);
    const Tensor queries = project(0, query), keys = project(1, key);
    const Tensor result =
        attention_weights(queries, keys,
                          {.attn_mask = merge(masks, query, key.size(length_axis(key))),
                           .is_causal = masks.is_causal});
    return query.dim() == 3 ? result : squeeze(result, 0);
  });
}

void MultiheadAttention::visit(Visitor& v) {
  v("in_proj_weight", in_proj_weight);
  v("q_proj_weight", q_proj_weight);
  v("k_proj_weight", k_proj_weight);
  v("v_proj_weight", v_proj_weight);
  v("in_proj_bias", in_proj_bias);
  v("out_proj", out_proj);
}

Tensor MultiheadAttention::project(int part, const Tensor& x) const {
  const auto third = [&](const Tensor& all) {
    return all.defined() ? narrow(all, 0, part * width_, width_) : all;
  };
  const Tensor weight = in_proj_weight.defined()
                            ? third(in_proj_weight)
                            : std::array{q_proj_weight, k_proj_weight, v_proj_weight}[part];
  return squeeze(split_heads(linear(x, weight, third(in_proj_bias)), length_axis(x), 1, heads_), 0);
}

void MultiheadAttention::check_input(int part, const Tensor& x, const Tensor& query) const {
  const std::string_view name = std::array{"query", "key", "value"}[part];
  const int64_t width =
      std::array{width_, options_.kdim.value_or(width_), options_.vdim.value_or(width_)}[part];
  if ((x.dim() != 2 && x.dim() != 3) || x.size(-1) != width) {
    fail(op, "{} {} must be [{}, {}] or [length, {}]", name, x.shape(),
         options_.batch_first ? "batch, length" : "length, batch", width, width);
  }
  if (x.dim() != query.dim() || batch_size(x) != batch_size(query)) {
    fail(op, "{} {} and query {} differ in their batch axis, with batch_first = {}", name,
         x.shape(), query.shape(), options_.batch_first);
  }
}

Tensor MultiheadAttention::merge(const AttentionMasks& masks, const Tensor& query,
                                 int64_t keys) const {
  const int64_t batch = batch_size(query);
  const int64_t queries = query.size(length_axis(query));
  Tensor merged;
  if (const Tensor& mask = masks.attn_mask; mask.defined()) {
    const Shape shared{queries, keys}, separate{batch * heads_, queries, keys};
    if (mask.shape() != shared && mask.shape() != separate) {
      fail(op, "attn_mask {} must be {} or {}", mask.shape(), shared, separate);
    }
    merged = additive(mask.dim() == 2 ? mask : reshape(mask, {batch, heads_, queries, keys}),
                      query.dtype());
  }
  if (const Tensor& mask = masks.key_padding_mask; mask.defined()) {
    const Shape shape = query.dim() == 3 ? Shape{batch, keys} : Shape{keys};
    if (mask.shape() != shape) fail(op, "key_padding_mask {} must be {}", mask.shape(), shape);
    const Tensor padding = additive(reshape(mask, {batch, 1, 1, keys}), query.dtype());
    merged = merged.defined() ? merged + padding : padding;
  }
  return merged;
}

}  // namespace tapegrad::nn
