#include <tapegrad/nn.hpp>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

using Attention = nn::MultiheadAttention;
using Block = nn::TransformerEncoderLayer;

Tensor causal_attention(In q, In k, In v) {
  return scaled_dot_product_attention(q, k, v, {.is_causal = true});
}
Tensor masked_attention(In q, In k, In v, In mask) {
  return scaled_dot_product_attention(q, k, v, {.attn_mask = mask});
}
Tensor masked_self_attention(const Attention& attend, const Tensors& in) {
  return attend(in[0], {.key_padding_mask = in[1], .attn_mask = in[2]});
}

Tensor in_one_row(const nn::LSTM::Result& result) {
  return cat({flatten(result.output), flatten(result.state.h), flatten(result.state.c)});
}
Tensor in_one_row(const nn::GRU::Result& result) {
  return cat({flatten(result.output), flatten(result.state)});
}

template <class Body>
struct LanguageModel : nn::Module {
  explicit LanguageModel(Body body) : body(std::move(body)) {}

  template <class Run>
  Tensor loss(const Tensor& tokens, const Run& run_body) const {
    const Tensor logits = head(run_body(embedding(slice(tokens, 1, 0, -1))));
    return cross_entropy(flatten(logits, 0, 1), flatten(slice(tokens, 1, 1)));
  }
  void visit(nn::Visitor& v) override {
    v("embedding", embedding);
    v("body", body);
    v("head", head);
  }

  nn::Embedding embedding{7, 8};
  Body body;
  nn::Linear head{8, 7};
};

}  // namespace

TEST_CASE("sequence ops and layers match PyTorch") {
  static constexpr nn::RecurrentOptions deep{
      .num_layers = 2, .batch_first = true, .bidirectional = true};
  const auto from_zeros = [](const auto& layer, const Tensors& in) {
    return in_one_row(layer(in[0]));
  };
  // clang-format off
  check_table("sequence_table", {
    {"layer_norm", [](In x) { return layer_norm(x, {19}); }},
    {"rms_norm", [](In x) { return rms_norm(x, {3}); }},
    layer_row("LayerNorm", [] { return nn::LayerNorm{5}; }),
    layer_row("LayerNorm 2d", [] { return nn::LayerNorm{{2, 3}, {.eps = 0.1, .bias = false}}; }),
    layer_row("LayerNorm empty", [] { return nn::LayerNorm{3}; }),
    layer_row("RMSNorm", [] { return nn::RMSNorm{5, {.eps = 0.01}}; }),
    {"embedding", [](In indices, In weight) { return embedding(indices, weight); }},
    layer_row("Embedding", [] { return nn::Embedding{5, 3, {.padding_idx = -2}}; }),

    {"attention", [](In q, In k, In v) { return scaled_dot_product_attention(q, k, v); }},
    {"attention broadcast", [](In q, In k, In v) {
      return scaled_dot_product_attention(q, k, v, {.scale = 0.3}); }},
    {"attention causal wide", causal_attention},
    {"attention causal tall", causal_attention},
    {"attention bool mask", masked_attention},
    {"attention additive mask", masked_attention},
    {"attention without keys", [](In q, In k, In v) {
      return scaled_dot_product_attention(q, k, v); }},
    {"packed_attention", [](In qkv, In m) { return packed_attention(qkv, {.attn_mask = m}); }},
    {"attention_weights", [](In q, In k) { return attention_weights(q, k); }},

    layer_row("self-attention", [] { return Attention{4, 2}; }),
    layer_row("self-attention bool masks", [] { return Attention{4, 2, {.batch_first = true}}; },
              masked_self_attention),
    layer_row("self-attention additive masks", [] { return Attention{4, 2}; },
              masked_self_attention),
    layer_row("cross-attention", [] { return Attention{4, 2}; },
              [](const Attention& m, const Tensors& in) { return m(in[0], in[1], in[1]); }),
    layer_row("cross-attention widths",
              [] { return Attention{4, 2, {.bias = false, .kdim = 3, .vdim = 2, .batch_first = true}}; },
              [](const Attention& m, const Tensors& in) { return m(in[0], in[1], in[2], {.key_padding_mask = in[3]}); }),
    layer_row("attention head weights", [] { return Attention{4, 2}; },
              [](const Attention& m, const Tensors& in) { return m.weights(in[0], in[1], {.key_padding_mask = in[2]}); }),
    layer_row("TransformerEncoderLayer",
              [] { return Block{4, 2, {.dim_feedforward = 5, .dropout = 0}}; },
              [](const Block& m, const Tensors& in) { return m(in[0], {.key_padding_mask = in[1]}); }),
    layer_row("TransformerEncoderLayer norm_first",
              [] { return Block{4, 1, {.dim_feedforward = 3, .dropout = 0, .activation = nn::GELU{},
                                       .layer_norm_eps = 0.01, .batch_first = true,
                                       .norm_first = true, .bias = false}}; },
              [](const Block& m, const Tensors& in) { return m(in[0], {.is_causal = true}); }),

    layer_row("LSTM", [] { return nn::LSTM{2, 3}; }, from_zeros),
    layer_row("LSTM unbatched", [] { return nn::LSTM{2, 2, {.bias = false}}; },
              [](const nn::LSTM& m, const Tensors& in) {
                return in_one_row(m(in[0], {in[1], in[2]})); }),
    layer_row("LSTM deep", [] { return nn::LSTM{1, 2, deep}; },
              [](const nn::LSTM& m, const Tensors& in) {
                return in_one_row(m(in[1], {in[2], in[3]}, in[0])); }),
    layer_row("GRU", [] { return nn::GRU{2, 3}; }, from_zeros),
    layer_row("GRU unbatched", [] { return nn::GRU{2, 2, {.bias = false}}; },
              [](const nn::GRU& m, const Tensors& in) { return in_one_row(m(in[0], in[1])); }),
    layer_row("GRU deep", [] { return nn::GRU{1, 2, deep}; },
              [](const nn::GRU& m, const Tensors& in) {
                return in_one_row(m(in[1], in[2], in[0])); }),
  });
  // clang-format on
}

TEST_CASE("an LSTM follows PyTorch's loss") {
  LanguageModel model(nn::LSTM{8, 8, {.num_layers = 2, .batch_first = true}});
  check_follows_pytorch("sequence_table", "lstm", model, [&](const Tensors& in) {
    return model.loss(in[0], [&](const Tensor& x) { return model.body(x).output; });
  });
}

TEST_CASE("a transformer follows PyTorch's loss") {
  LanguageModel model(nn::ModuleList<Block>(2, [] {
    return Block{8, 2, {.dim_feedforward = 16, .dropout = 0, .batch_first = true}};
  }));
  check_follows_pytorch("sequence_table", "transformer", model, [&](const Tensors& in) {
    return model.loss(in[0], [&](Tensor x) {
      for (const Block& block : model.body) x = block(x, {.is_causal = true});
      return x;
    });
  });
}
