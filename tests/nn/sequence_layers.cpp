#include <tapegrad/nn.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

using Tensors = std::vector<Tensor>;

// The value of `f`, then each input's gradient, in one row.
Tensor value_and_gradients(const TensorListFunction& f, const Tensors& inputs) {
  manual_seed(1);
  const Tensor value = f(inputs);
  const Tensor weights = cos(arange(value.numel(), value.dtype()));
  manual_seed(1);
  Tensors parts{flatten(value)};
  for (const Tensor& g : vjp(f, inputs, reshape(weights, value.shape()))) {
    if (g.defined()) parts.push_back(flatten(g));
  }
  return detach(cat(parts));
}

// `definition` is `f` in plain ops, which share no code with its kernels. The table checks `f`
// against PyTorch; this compares the two at sizes that take several blocks, panels and threads.
void check_kernels(const TensorListFunction& f, const TensorListFunction& definition,
                   const Tensors& inputs) {
  const Tensor expected = value_and_gradients(definition, inputs);
  Tensors narrowed;
  for (const Tensor& x : inputs) narrowed.push_back(to(x, DType::f32));
  for_each_instruction_set([&] {
    check_close(value_and_gradients(f, inputs), expected, 1e-11);
    check_equal(with_threads(1, [&] { return value_and_gradients(f, narrowed); }),
                with_threads(2, [&] { return value_and_gradients(f, narrowed); }));
  });
}

// The outputs of an LSTM or a GRU, then its last h + c, one step at a time. The inputs are x,
// weight_ih, weight_hh, bias_ih and the first h.
Tensor step_by_step(const Tensors& in, int gates, const Tensor& lengths, bool reverse) {
  const int64_t steps = in[0].size(0);
  Tensor h = in[4], c = zeros_like(h);
  Tensors outputs(steps);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t step = reverse ? steps - 1 - i : i;
    const Tensor active = unsqueeze(lengths > step, 1);
    const Tensors a = chunk(linear(in[0][step], in[1], in[3]), gates, 1),
                  b = chunk(linear(h, in[2]), gates, 1);
    const auto gate = [&](int number) { return sigmoid(a[number] + b[number]); };
    if (gates == 4) c = where(active, gate(1) * c + gate(0) * tanh(a[2] + b[2]), c);
    const Tensor next =
        gates == 4 ? gate(3) * tanh(c) : (1 - gate(1)) * tanh(a[2] + gate(0) * b[2]) + gate(1) * h;
    h = where(active, next, h);
    outputs[step] = where(active, next, 0);
  }
  outputs.push_back(h + c);
  return stack(outputs);
}

Tensor normal(const Shape& shape) { return randn(shape, DType::f64); }

struct Tagger : nn::Module {
  void visit(nn::Visitor& v) override {
    v("words", words);
    v("blocks", blocks);
    v("rnn", rnn);
  }
  nn::Embedding words{10, 4};
  nn::ModuleList<nn::TransformerEncoderLayer> blocks{
      2, [] { return nn::TransformerEncoderLayer(4, 2, {.dim_feedforward = 8}); }};
  nn::LSTM rnn{4, 3};
};

}  // namespace

TEST_CASE("the kernels of layer and RMS norm match their definitions") {
  manual_seed(0);
  const Tensors inputs{normal({301, 77}) + 3, normal({77}), normal({77})};
  const auto by_rms = [](const Tensor& x) { return x / sqrt(mean(square(x), 1, true) + 1e-5); };
  check_kernels(
      [](const Tensors& in) { return layer_norm(in[0], {77}, in[1], in[2]); },
      [&](const Tensors& in) { return by_rms(in[0] - mean(in[0], 1, true)) * in[1] + in[2]; },
      inputs);
  check_kernels([](const Tensors& in) { return rms_norm(in[0], {77}, in[1], 1e-5); },
                [&](const Tensors& in) { return by_rms(in[0]) * in[1]; }, inputs);
}

TEST_CASE("the kernels of attention match its definition") {
  const bool is_causal = GENERATE(false, true);
  const int keys = GENERATE(37, 110);
  CAPTURE(is_causal, keys);
  manual_seed(0);
  const Tensors inputs{normal({3, 101, 9}), normal({3, keys, 9}), normal({3, keys, 18}),
                       normal({101, keys})};
  const auto weights_of = [&](const Tensors& in) {
    const Tensor scores = matmul(in[0], transpose(in[1], 1, 2)) / std::sqrt(9.0) + in[3];
    const Tensor is_later = arange(keys) > unsqueeze(arange(101), 1);
    return softmax(is_causal ? masked_fill(scores, is_later, -INFINITY) : scores, 2);
  };
  // Which weights a seed drops is the kernel's choice. Values that are the identity reveal it.
  manual_seed(1);
  const Tensor kept = scaled_dot_product_attention(0 * inputs[0], inputs[1], eye(keys, DType::f64),
                                                   {.dropout_p = 0.3, .is_causal = is_causal}) != 0;
  check_kernels(
      [&](const Tensors& in) {
        return scaled_dot_product_attention(
            in[0], in[1], in[2], {.attn_mask = in[3], .dropout_p = 0.3, .is_causal = is_causal});
      },
      [&](const Tensors& in) { return matmul(weights_of(in) * kept / 0.7, in[2]); }, inputs);
  const AttentionOptions options{.attn_mask = inputs[3], .is_causal = is_causal};
  check_close(attention_weights(inputs[0], inputs[1], options), weights_of(inputs), 1e-12);
}

TEST_CASE("the kernels of LSTM and GRU match their definitions") {
  const int gates = GENERATE(4, 3);
  const bool reverse = GENERATE(false, true);
  CAPTURE(gates, reverse);
  manual_seed(0);
  const int width = reverse ? 19 : 67, batch = reverse ? 51 : 9;
  const Tensor lengths = randint(5, {batch});
  check_kernels(
      [&](const Tensors& in) {
        const auto [output, h, c] = (gates == 4 ? lstm_sequence : gru_sequence)(
            in[0], {in[1], in[2], in[3]}, {.h = in[4], .lengths = lengths, .reverse = reverse});
        return cat({output, unsqueeze(c.defined() ? h + c : h, 0)});
      },
      [&](const Tensors& in) { return step_by_step(in, gates, lengths, reverse); },
      {normal({4, batch, 5}), normal({gates * width, 5}), normal({gates * width, width}) / 8,
       normal({gates * width}), normal({batch, width})});
}

TEST_CASE("a fully masked row of attention gives zeros and finite gradients") {
  manual_seed(0);
  const Tensor sees = tensor({{false, false}, {true, false}});
  const Tensor mask = GENERATE(false, true) ? sees : where(sees, zeros({}), -INFINITY);
  const auto attend = [&](const Tensors& in) {
    return scaled_dot_product_attention(in[0], in[1], in[2], {.attn_mask = mask});
  };
  const Tensors inputs{normal({2, 3}), normal({2, 3}), normal({2, 3})};
  check_equal(attend(inputs), stack({zeros({3}, DType::f64), inputs[2][0]}));
  const Tensors gradients = vjp(attend, inputs, ones({2, 3}));
  check_close(gradients[0], zeros({2, 3}), 0);
  check_close(gradients[1], zeros({2, 3}), 0);
  check_close(gradients[2], tensor({{1, 1, 1}, {0, 0, 0}}), 0);
  gradcheck(attend, inputs);
}

TEST_CASE("attention and the norms cope with extreme values") {
  const Tensor values = tensor({{1.0}, {3.0}});
  check_close(scaled_dot_product_attention(full({1, 1}, 1e4), full({2, 1}, 1e4), values),
              tensor({{2.0}}), 0);
  CHECK(std::isnan(scaled_dot_product_attention(full({1, 1}, NAN), values, values).item<float>()));
  check_close(layer_norm(tensor({1e6 - 1, 1e6 + 1}), {2}), tensor({-1, 1}), 1e-5);
  check_close(layer_norm(full({3}, 7.0), {3}), zeros({3}), 0);
  check_close(rms_norm(zeros({3}), {3}), zeros({3}), 0);
}

TEST_CASE("attention's dropout keeps the mean, differs between heads, and stops in evaluation") {
  manual_seed(0);
  const Tensor blank = zeros({2, 200, 1});
  const Tensor weights = scaled_dot_product_attention(blank, blank, eye(200), {.dropout_p = 0.25});
  CHECK(mean(to_floating(weights == 0)).item<double>() == Approx(0.25).margin(0.01));
  CHECK(mean(sum(weights, -1)).item<double>() == Approx(1).margin(0.01));
  CHECK(any(weights[0] != weights[1]).item<bool>());
  CHECK(any(slice(weights[0], 0, 0, 96) != slice(weights[0], 0, 96, 192)).item<bool>());

  Tagger model;
  const Tensor x = randn({5, 2, 4});
  CHECK(any(model.blocks[0](x) != model.blocks[0](x)).item<bool>());
  model.eval();
  check_equal(model.blocks[0](x), model.blocks[0](x));
}

TEST_CASE("padding, even NaN, has no effect on a recurrent layer") {
  manual_seed(0);
  const nn::GRU gru{2, 3, {.num_layers = 2, .bidirectional = true}};
  const Tensor x = randn({2, 1, 2}), first = randn({4, 2, 3});
  const Tensor padded = pad(x, {0, 0, 0, 1, 0, 2}, {.value = NAN});
  Tape tape;
  const auto [output, last] = gru(padded, first, tensor({2, 0}));
  const auto alone = gru(x, narrow(first, 1, 0, 1));
  check_close(output, pad(alone.output, {0, 0, 0, 1, 0, 2}), 1e-6);
  check_close(last, cat({alone.state, narrow(first, 1, 1, 1)}, 1), 1e-6);
  for (const auto& entry : tape.gradients(sum(output)))
    CHECK(std::isfinite(sum(entry.gradient).item<double>()));
}

TEST_CASE("sequence layers take empty batches and sequences") {
  const Shape shape = GENERATE(Shape{0, 2, 4}, Shape{3, 0, 4});
  const Tagger model;
  Tape tape;
  const Tensor output = model.rnn(model.blocks[0](zeros(shape))).output;
  CHECK(output.shape() == Shape{shape[0], shape[1], 3});
  const Gradients gradients = tape.gradients(sum(output));
  CHECK_FALSE(gradients.empty());
  for (const auto& entry : gradients) check_equal(entry.gradient, zeros_like(entry.source));
}

TEST_CASE("a fused gradient notices a weight that was changed in place") {
  const nn::LSTM lstm{2, 3};
  Tape tape;
  const Tensor loss = sum(lstm(ones({2, 2})).output);
  assign(lstm.weights[0].weight_hh, 0);
  CHECK_THROWS_WITH(tape.gradients(loss), mentions("lstm") && mentions("changed in place"));
}

TEST_CASE("sequence layers start as PyTorch's do") {
  manual_seed(0);
  const auto largest = [](const Tensor& x) { return max(abs(x)).item<double>(); };
  const nn::MultiheadAttention attention{64, 4};
  CHECK(largest(attention.in_proj_weight) == Approx(std::sqrt(6.0 / 256)).epsilon(0.01));
  CHECK(largest(attention.out_proj.weight) == Approx(1.0 / 8).epsilon(0.01));
  CHECK(largest(attention.in_proj_bias) + largest(attention.out_proj.bias) == 0);
  for (const NamedTensor& named : nn::LSTM(9, 100).parameters())
    CHECK(largest(named.tensor) == Approx(0.1).epsilon(0.03));
  const nn::Embedding table{100, 100, {.padding_idx = 2}};
  CHECK(mean(square(table.weight)).item<double>() == Approx(0.99).margin(0.05));
  CHECK(largest(table.weight[2]) == 0);
}

TEST_CASE("a ModuleList names, clones and keeps its modules in place") {
  nn::ModuleList<nn::Linear> list;
  const nn::Linear& first = list.add(nn::Linear{2, 3});
  list.add(first);
  CHECK(&first == &list[0]);
  CHECK(list.parameters().back().name == "1.bias");
  check_equal(list[1].weight, first.weight);
  CHECK_FALSE(list[1].weight.shares_storage_with(first.weight));
  CHECK_FALSE(nn::clone(list)[0].weight.shares_storage_with(first.weight));
  CHECK_THROWS_WITH(nn::ModuleList<nn::Linear>(list), mentions("nn::clone"));
  CHECK_THROWS_WITH(list[2], mentions("no module 2 among 2"));
  STATIC_REQUIRE(std::is_nothrow_move_constructible_v<Tagger>);
}

TEST_CASE("errors of sequence layers name the op, the layer and the values") {
  const Tagger model;
  static_cast<void>(model.parameters());
  const Tensor x = zeros({5, 2, 4});
  const auto& block = model.blocks[1];
  CHECK_THROWS_WITH(model.words(tensor({3, 10})),
                    "embedding (words): index 10 is out of range for weight [10, 4]");
  CHECK_THROWS_WITH(model.words(tensor({-1})), mentions("index -1 is out of range"));
  CHECK_THROWS_WITH(model.words(x), mentions("must be i64, not f32"));
  CHECK_THROWS_WITH(block.norm1(zeros({2, 3})),
                    "layer_norm (blocks.1.norm1): input [2, 3] does "
                    "not end in the normalized shape [4]");
  CHECK_THROWS_WITH(block(zeros({5, 2, 3})), mentions("(blocks.1.self_attn): query [5, 2, 3]"));
  CHECK_THROWS_WITH(block(x, {.key_padding_mask = zeros({5, 2})}),
                    mentions("key_padding_mask [5, 2] must be [2, 5]"));
  CHECK_THROWS_WITH(block(x, {.attn_mask = zeros({5, 5}, DType::i64)}), mentions("not i64"));
  CHECK_THROWS_WITH(block.self_attn(x, zeros({5, 1, 4}), x), mentions("differ in their batch"));
  CHECK_THROWS_WITH(nn::MultiheadAttention(10, 4), mentions("multiple of num_heads 4"));
  CHECK_THROWS_WITH(scaled_dot_product_attention(x, x, zeros({5, 3, 4})),
                    mentions("value [5, 3, 4] must be"));
  CHECK_THROWS_WITH(scaled_dot_product_attention(x, x, x, {.attn_mask = zeros({3, 2})}),
                    mentions("mask [3, 2] does not broadcast to the scores [5, 2, 2]"));
  CHECK_THROWS_WITH(model.rnn(zeros({5, 2, 3})), mentions("LSTM (rnn): input [5, 2, 3] must be"));
  CHECK_THROWS_WITH(model.rnn(x, {zeros({2, 3}), {}}), mentions("state [2, 3] must be [1, 2, 3]"));
  CHECK_THROWS_WITH(model.rnn(x, {}, tensor({5, 6})),
                    "lstm (rnn): length 6 is out of range for 5 steps");
  CHECK_THROWS_WITH(model.rnn(to(x, DType::f64)), mentions("f64") && mentions("f32"));
}

TEST_CASE("a recurrent layer's bits do not depend on how threads share its batch") {
  const auto sequence = GENERATE(&lstm_sequence, &gru_sequence);
  const int64_t gates = sequence == &lstm_sequence ? 4 : 3;
  const int64_t width = GENERATE(65, 70, 150), batch = GENERATE(16, 32);
  CAPTURE(gates, width, batch);
  const Tensors inputs{randn({3, batch, 5}), randn({gates * width, 5}),
                       0.1 * randn({gates * width, width})};
  const auto compute = [&] {
    return value_and_gradients(
        [&](const Tensors& in) {
          return sequence(in[0], {in[1], in[2]}, {}).output;
        },
        inputs);
  };
  for_each_instruction_set(
      [&] { check_equal(with_threads(1, compute), with_threads(64, compute)); });
}
