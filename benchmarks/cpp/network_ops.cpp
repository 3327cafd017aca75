// Losses, layers and the rest of a training loop.

#include "op_table.hpp"

namespace bench {
namespace {

// One more token, after all those of the keys and values.
Tensor attend_with_cache(const Inputs& in) {
  const Tensor token = narrow(in.query, 2, 0, 1);
  return EITHER((lib::nn::KVCache{in.key, in.value}.attend(token, token, token)),
                (scaled_dot_product_attention(token, lib::cat({in.key, token}, 2),
                                              lib::cat({in.value, token}, 2))));
}

#ifdef WITH_LIBTORCH
// LibTorch has no rotary embedding, so this is how its users write one.
Tensor rotated(const Tensor& x, const Tensor& positions) {
  const int64_t half = x.size(-1) / 2;
  const Tensor angles = outer(positions, pow(10000.0, -lib::arange(half) / half));
  const Tensor both = lib::cat({angles, angles}, -1);
  return x * cos(both) +
         lib::cat({-narrow(x, -1, half, half), narrow(x, -1, 0, half)}, -1) * sin(both);
}
#endif

}  // namespace

Ops network_ops() {
  // clang-format off
  return {
    {"cross_entropy", {OF(EITHER((cross_entropy(in.x, in.labels)), (cross_entropy_loss(in.x, in.labels))))}},
    {"nll_loss", {OF(nll_loss(in.positive, in.labels))}},
    {"mse_loss", {OF(mse_loss(in.x, in.target))}},
    {"l1_loss", {OF(l1_loss(in.x, in.target))}},
    {"huber_loss", {OF(huber_loss(in.x, in.target))}},
    {"binary_cross_entropy", {OF(binary_cross_entropy_with_logits(in.x, in.target))}},
    {"kl_div", {OF(kl_div(in.x, in.target))}},
    {"smooth_l1_loss", {OF(smooth_l1_loss(in.x, in.target))}},
    {"binary_cross_entropy-probabilities", {OF(binary_cross_entropy(in.fraction, in.target))}},
    {"ctc_loss", {OF(ctc_loss(log_softmax(in.steps, 2), in.transcripts, in.step_counts, in.transcript_lengths))}},
    {"normal-log_prob", {OF(EITHER((lib::distributions::Normal(in.x, in.positive).log_prob(in.y)),
                                   (-square(in.y - in.x) / (2 * square(in.positive)) - log(in.positive) - std::log(2 * M_PI) / 2)))}},
    {"categorical-entropy", {OF(EITHER((lib::distributions::Categorical({.logits = in.x}).entropy()),
                                       (-sum(softmax(in.x, 1) * log_softmax(in.x, 1), 1))))}},

    {"matmul", {OF(matmul(in.x, in.right))}},
    {"matmul-f64", {OF(matmul(in.x64, in.right64))}},
    {"matmul-vector", {OF(matmul(in.x, in.row))}},
    {"matmul-batched", {OF(matmul(in.query, transpose(in.key, -1, -2)))}},
    {"linear", {OF(linear(in.x, in.weight, in.weight_bias))}},
    {"conv1d", {OF(conv1d(in.signals, in.kernel1d, in.kernel_bias))}},
    {"conv2d", {OF(EITHER((conv2d(in.images, in.kernel, in.kernel_bias, {.padding = 1})),
                          (conv2d(in.images, in.kernel, in.kernel_bias, 1, 1))))}},
    {"conv2d-strided", {OF(EITHER((conv2d(in.images, in.kernel, {}, {.stride = 2})),
                                  (conv2d(in.images, in.kernel, {}, 2))))}},
    {"conv2d-1x1", {OF(conv2d(in.images, in.pointwise))}},
    {"conv2d-depthwise", {OF(EITHER((conv2d(in.images, in.depthwise, {}, {.groups = in.channels})),
                                    (conv2d(in.images, in.depthwise, {}, 1, lib::IntArrayRef{0}, 1, in.channels))))}},
    {"conv_transpose2d", {OF(EITHER((conv_transpose2d(in.images, in.spreading, {}, {.stride = 2})),
                                    (conv_transpose2d(in.images, in.spreading, {}, 2))))}},
    {"max_pool2d", {OF(max_pool2d(in.images, 2))}},
    {"avg_pool2d", {OF(avg_pool2d(in.images, 2))}},
    {"adaptive_avg_pool2d", {OF(adaptive_avg_pool2d(in.images, {3, 3}))}},
    {"upsample-nearest", {OF(EITHER((interpolate(in.images, {.scale_factor = 2})),
                                    (upsample_nearest2d(in.images, {2 * in.side, 2 * in.side}))))}},
    {"upsample-bilinear", {OF(EITHER((interpolate(in.images, {.scale_factor = 2, .mode = lib::Interpolation::bilinear})),
                                     (upsample_bilinear2d(in.images, {2 * in.side, 2 * in.side}, false))))}},
    {"batch_norm", {OF(EITHER((batch_norm(in.images, in.running_mean, in.running_var, in.scale, in.shift, {.training = true})),
                              (batch_norm(in.images, in.scale, in.shift, in.running_mean, in.running_var, true, 0.1, 1e-5, false))))}},
    {"group_norm", {OF(group_norm(in.images, 2, in.scale, in.shift))}},
    {"layer_norm", {OF(layer_norm(in.x, {in.columns}, in.row, in.bias))}},
    {"rms_norm", {OF(rms_norm(in.x, {in.columns}, in.row))}},
    {"embedding", {OF(EITHER((embedding(in.some_rows, in.x)), (embedding(in.x, in.some_rows))))}},
    {"attention", {OF(scaled_dot_product_attention(in.query, in.key, in.value))}},
    {"lstm", {OF(EITHER((lstm_sequence(in.steps, {in.lstm[0], in.lstm[1]}, {.h = in.state[0], .c = in.state[0]}).output),
                        (std::get<0>(lstm(in.steps, {in.state, in.state}, in.lstm, false, 1, 0, true, false, false)))))}},
    {"gru", {OF(EITHER((gru_sequence(in.steps, {in.gru[0], in.gru[1]}, {.h = in.state[0]}).output),
                       (std::get<0>(gru(in.steps, in.state, in.gru, false, 1, 0, true, false, false)))))}},
    {"rnn", {OF(EITHER((rnn_sequence(in.steps, {in.rnn[0], in.rnn[1]}, {.h = in.state[0]}).output),
                       (std::get<0>(rnn_tanh(in.steps, in.state, in.rnn, false, 1, 0, true, false, false)))))}},
    {"instance_norm", {OF(EITHER((lib::nn::InstanceNorm2d{in.channels}(in.images)),
                                 (instance_norm(in.images, {}, {}, {}, {}, true, 0.1, 1e-5, false))))}},
    {"dropout2d", {OF(EITHER((lib::nn::Dropout2d{}(in.images)),
                             (feature_dropout(in.images, 0.5, true)))), Kind::random}},
    {"attention-grouped", {OF(EITHER((scaled_dot_product_attention(in.query, in.shared_key, in.shared_value, {.enable_gqa = true})),
                                     (scaled_dot_product_attention(in.query, in.shared_key, in.shared_value, {}, 0, false, {}, true))))}},
    {"attention-cached", {OF(attend_with_cache(in)), Kind::constant}},
    {"rotary_embedding", {OF(EITHER((rotary_embedding(in.heads, in.positions)),
                                    (rotated(in.heads, in.positions))))}},
    {"decoder-layer", {OF(in.decoder(in.tokens, in.memory))}},

    {"loader-epoch", {OF(sum_of_shuffled_batches(in.target)), Kind::constant}},
    {"save-and-load", {OF(saved_and_loaded(in.target)), Kind::constant}},
  };
  // clang-format on
}

}  // namespace bench
