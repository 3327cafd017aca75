// The layers that published models need beyond the basic, image and sequence ones.
#include <tapegrad/nn.hpp>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

Tensor in_one_row(const nn::RNN::Result& result) {
  return cat({flatten(result.output), flatten(result.state)});
}

Tensor grouped_attention(In q, In k, In v, In mask) {
  return scaled_dot_product_attention(q, k, v, {.attn_mask = mask, .enable_gqa = true});
}

// Feeds five positions to `step(begin, end)` as a prompt, one token, and several at once.
Tensor in_pieces(const std::function<Tensor(int, int)>& step) {
  return cat({step(0, 2), step(2, 3), step(3, 5)}, -2);
}

Tensor cached_attention(In q, In k, In v, In mask) {
  nn::KVCache cache;
  return in_pieces([&](int begin, int end) {
    const auto piece = [&](In x) { return slice(x, -2, begin, end); };
    return cache.attend(
        piece(q), piece(k), piece(v),
        {.attn_mask = slice(piece(mask), 1, 0, end), .is_causal = true, .enable_gqa = true});
  });
}

Tensor cached_encoder(const nn::TransformerEncoder& encoder, const Tensors& in) {
  std::vector<nn::KVCache> caches;
  return in_pieces([&](int begin, int end) {
    return encoder(slice(in[0], 1, begin, end),
                   {.key_padding_mask = slice(in[1], 1, 0, end), .is_causal = true}, &caches);
  });
}

Tensor cached_decoder(const nn::TransformerDecoder& decoder, const Tensors& in) {
  std::vector<nn::KVCache> caches;
  return in_pieces([&](int begin, int end) {
    return decoder(slice(in[0], 0, begin, end), in[1], {.is_causal = true}, {}, &caches);
  });
}

}  // namespace

TEST_CASE("the layers of published models match PyTorch") {
  const auto from_zeros = [](const nn::RNN& m, const Tensors& in) { return in_one_row(m(in[0])); };
  // clang-format off
  check_table("porting_table", {
    layer_row("ReLU6", [] { return nn::ReLU6{}; }),
    layer_row("Hardswish", [] { return nn::Hardswish{}; }),
    layer_row("Hardsigmoid", [] { return nn::Hardsigmoid{}; }),
    layer_row("Mish", [] { return nn::Mish{}; }),
    layer_row("PReLU", [] { return nn::PReLU{}; }),
    layer_row("PReLU channels", [] { return nn::PReLU{3}; }),
    layer_row("InstanceNorm1d", [] { return nn::InstanceNorm1d{2, {.eps = 0.1}}; }),
    layer_row("InstanceNorm2d", [] { return nn::InstanceNorm2d{3, {.affine = true}}; }),
    layer_row("functions in a Sequential", [] {
      return nn::clone(nn::Sequential{nn::Linear{2, 3}, silu, [](In x) { return softmax(x, 1); },
                                      nn::Linear{3, 2}}); }),

    layer_row("RNN", [] { return nn::RNN{2, 3}; }, from_zeros),
    layer_row("RNN relu", [] {
      return nn::RNN{2, 3, {.nonlinearity = Nonlinearity::relu, .bias = false}}; }, from_zeros),
    layer_row("RNN deep", [] {
      return nn::RNN{1, 2, {.num_layers = 2, .batch_first = true, .bidirectional = true}}; },
      [](const nn::RNN& m, const Tensors& in) { return in_one_row(m(in[1], in[2], in[0])); }),

    {"rotary", [](In x, In positions) { return rotary_embedding(x, positions); }},
    {"rotary interleaved", [](In x, In positions, In frequencies) {
      return rotary_embedding(x, positions, {.interleaved = true, .frequencies = frequencies}); }},
    {"grouped causal", [](In q, In k, In v) {
      return scaled_dot_product_attention(q, k, v, {.is_causal = true, .enable_gqa = true}); }},
    {"grouped mask for each head", grouped_attention},
    {"grouped mask for each sample", grouped_attention},
    {"grouped weights", [](In q, In k) { return attention_weights(q, k, {.enable_gqa = true}); }},
    {"cache", cached_attention},

    layer_row("TransformerDecoderLayer", [] {
      return nn::TransformerDecoderLayer{4, 2, {.dim_feedforward = 3, .dropout = 0}}; },
      [](const nn::TransformerDecoderLayer& m, const Tensors& in) {
        return m(in[0], in[1], {.is_causal = true}, {.key_padding_mask = in[2]}); }),
    layer_row("TransformerEncoder with caches", [] {
      return nn::TransformerEncoder{
          {4, 2, {.dim_feedforward = 2, .dropout = 0, .batch_first = true}}, 2}; }, cached_encoder),
    layer_row("TransformerDecoder with caches", [] {
      return nn::TransformerDecoder{
          {4, 1, {.dim_feedforward = 2, .dropout = 0, .norm_first = true, .bias = false}}, 2,
          nn::LayerNorm{4}}; }, cached_decoder),
    layer_row("Transformer", [] {
      return nn::Transformer{4, 2, 1, 1, {.dim_feedforward = 2, .dropout = 0, .batch_first = true}}; },
      [](const nn::Transformer& m, const Tensors& in) {
        const nn::AttentionMasks padding{.key_padding_mask = in[2]};
        return m(in[0], in[1], padding, {.is_causal = true}, padding); }),
  });
  // clang-format on
}

TEST_CASE("Dropout2d drops whole channels, in training only") {
  manual_seed(1);
  nn::Dropout2d drop{0.25};
  drop.train();
  const Tensor x = parameter(ones({40, 50, 2, 3}));
  Tape tape;
  const Tensor y = drop(x);
  check_equal(tape.gradients(sum(y))[x], y);
  const Tensor channels = amax(detach(y), {2, 3});
  check_equal(amin(detach(y), {2, 3}), channels);
  check_close(max(channels), full({}, 1 / 0.75), 1e-6);
  check_close(mean(channels), ones({}), 0.03);
  CHECK_THROWS_WITH(drop(ones({2, 3})), mentions("[N, C, H, W]"));
  drop.eval();
  check_equal(drop(x), x);
}

TEST_CASE("shapes that would give a wrong answer are refused, and leave a cache as it was") {
  const Tensor x = randn({2, 2, 3, 4});
  CHECK_THROWS_WITH(rotary_embedding(x, zeros({2, 3})), mentions("positions [2, 3]"));
  CHECK_THROWS_WITH(rotary_embedding(x, zeros({1})), mentions("positions [1]"));
  CHECK_THROWS_WITH(grouped_attention(randn({2, 3, 3, 4}), x, x, {}), mentions("enable_gqa"));
  CHECK_THROWS_WITH(scaled_dot_product_attention(randn({2, 4, 3, 4}), x, x),
                    mentions("set enable_gqa"));
  CHECK_THROWS_WITH(nn::InstanceNorm2d{4}(randn({1, 8, 2, 2})), mentions("[N, 4, H, W]"));
  CHECK_THROWS_WITH(nn::InstanceNorm2d{4}(randn({2, 4, 1, 1})), mentions("several values"));

  nn::KVCache cache;
  cache.attend(x, x, x);
  CHECK_THROWS_WITH(cache.attend(x[0], x[0], x[0]), mentions("cannot follow"));
  CHECK_THROWS_WITH(cache.attend(x, x, x, {.attn_mask = zeros({3, 3})}), mentions("mask [3, 3]"));
  CHECK(cache.length() == 3);
}

TEST_CASE("a function in a Sequential cannot hide parameters") {
  const nn::Linear hidden{2, 2};
  const nn::Sequential net{nn::Linear{2, 2}, [&](In x) { return hidden(x); }};
  const Tape tape;
  CHECK_THROWS_WITH(net(ones({2})), mentions("leaves out"));
}
