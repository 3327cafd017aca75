#pragma once

#include <tapegrad/nn/module_list.hpp>
#include <tapegrad/nn/transformer.hpp>

// As in PyTorch, a stack holds `num_layers` clones of the layer that it is given, and may end with
// a norm. `caches` holds one cache for each layer; an empty vector is filled.
namespace tapegrad::nn {

class TransformerEncoder : public Layer {
 public:
  TransformerEncoder(const TransformerEncoderLayer& layer, Integer num_layers,
                     std::optional<LayerNorm> norm = {});

  Tensor forward(const Tensor& x) const override { return (*this)(x, {}); }
  using Layer::operator();
  Tensor operator()(const Tensor& x, const AttentionMasks& masks,
                    std::vector<KVCache>* caches = nullptr) const;

  void visit(Visitor& v) override;

  ModuleList<TransformerEncoderLayer> layers;
  std::optional<LayerNorm> norm;
};

class TransformerDecoder : public Module {
 public:
  TransformerDecoder(const TransformerDecoderLayer& layer, Integer num_layers,
                     std::optional<LayerNorm> norm = {});

  Tensor operator()(const Tensor& tgt, const Tensor& memory, const AttentionMasks& tgt_masks = {},
                    const AttentionMasks& memory_masks = {},
                    std::vector<KVCache>* caches = nullptr) const;

  void visit(Visitor& v) override;

  ModuleList<TransformerDecoderLayer> layers;
  std::optional<LayerNorm> norm;
};

/// An encoder and a decoder, each with a final norm. Every matrix starts Xavier-uniform.
class Transformer : public Module {
 public:
  explicit Transformer(Integer d_model = 512, Integer nhead = 8, Integer num_encoder_layers = 6,
                       Integer num_decoder_layers = 6, const TransformerOptions& options = {});

  Tensor operator()(const Tensor& src, const Tensor& tgt, const AttentionMasks& src_masks = {},
                    const AttentionMasks& tgt_masks = {},
                    const AttentionMasks& memory_masks = {}) const {
    return decoder(tgt, encoder(src, src_masks), tgt_masks, memory_masks);
  }

  void visit(Visitor& v) override;

  TransformerEncoder encoder;
  TransformerDecoder decoder;
};

}  // namespace tapegrad::nn
