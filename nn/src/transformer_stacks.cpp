#include <tapegrad/nn/init.hpp>
#include <tapegrad/nn/transformer_stacks.hpp>

#include "module_access.hpp"

namespace tapegrad::nn {
namespace {

// The layers in turn, each called as `layer(x, arguments..., cache)`, and then the norm.
template <class Stack, class... Arguments>
Tensor run(const Stack& stack, std::vector<KVCache>* caches, Tensor x,
           const Arguments&... arguments) {
  const size_t count = stack.layers.size();
  if (caches != nullptr && caches->empty()) caches->resize(count);
  if (caches != nullptr && caches->size() != count)
    fail("Transformer", "there are {} caches for {} layers", caches->size(), count);
  for (size_t i = 0; i < count; ++i)
    x = stack.layers[i](x, arguments..., caches != nullptr ? &(*caches)[i] : nullptr);
  return stack.norm ? (*stack.norm)(x) : x;
}

}  // namespace

TransformerEncoder::TransformerEncoder(const TransformerEncoderLayer& layer, Integer num_layers,
                                       std::optional<LayerNorm> norm)
    : layers(num_layers, [&] { return nn::clone(layer); }), norm(std::move(norm)) {}

Tensor TransformerEncoder::operator()(const Tensor& x, const AttentionMasks& masks,
                                      std::vector<KVCache>* caches) const {
  return run(*this, caches, x, masks);
}

void TransformerEncoder::visit(Visitor& v) {
  v("layers", layers);
  if (norm) v("norm", *norm);
}

TransformerDecoder::TransformerDecoder(const TransformerDecoderLayer& layer, Integer num_layers,
                                       std::optional<LayerNorm> norm)
    : layers(num_layers, [&] { return nn::clone(layer); }), norm(std::move(norm)) {}

Tensor TransformerDecoder::operator()(const Tensor& tgt, const Tensor& memory,
                                      const AttentionMasks& tgt_masks,
                                      const AttentionMasks& memory_masks,
                                      std::vector<KVCache>* caches) const {
  return run(*this, caches, tgt, memory, tgt_masks, memory_masks);
}

void TransformerDecoder::visit(Visitor& v) {
  v("layers", layers);
  if (norm) v("norm", *norm);
}

Transformer::Transformer(Integer d_model, Integer nhead, Integer num_encoder_layers,
                         Integer num_decoder_layers, const TransformerOptions& options)
    : encoder({d_model, nhead, options}, num_encoder_layers,
              LayerNorm(d_model, {.eps = options.layer_norm_eps, .bias = options.bias})),
      decoder({d_model, nhead, options}, num_decoder_layers,
              LayerNorm(d_model, {.eps = options.layer_norm_eps, .bias = options.bias})) {
  walk_quietly(*this, {.parameter = [](const std::string&, Tensor& weight) {
    if (weight.dim() > 1) init::xavier_uniform(weight);
  }});
}

void Transformer::visit(Visitor& v) {
  v("encoder", encoder);
  v("decoder", decoder);
}

}  // namespace tapegrad::nn
