#pragma once

#include <tapegrad/nn.hpp>

// GPT-2, with the names and shapes of its published weights.
namespace gpt2 {

using namespace tapegrad;

/// The entries of config.json that shape the model.
struct Config {
  int64_t vocab_size = 50257, n_positions = 1024, n_embd = 768, n_layer = 12, n_head = 12;
  double layer_norm_epsilon = 1e-5, embd_pdrop = 0.1, attn_pdrop = 0.1, resid_pdrop = 0.1;
};

/// A linear layer whose weight is [in, out].
struct Conv1D : nn::Layer {
  Conv1D(int64_t in, int64_t out)
      : weight(parameter(zeros({in, out}))), bias(parameter(zeros({out}))) {}
  Tensor forward(const Tensor& x) const override {
    return linear(x, transpose(weight, 0, 1), bias);
  }
  void visit(nn::Visitor& v) override {
    v("weight", weight);
    v("bias", bias);
  }

  Tensor weight, bias;
};

class Block : public nn::Module {
 public:
  explicit Block(const Config& config);
  Tensor operator()(Tensor x, nn::KVCache& cache) const;
  void visit(nn::Visitor& v) override;

 private:
  Tensor attend(const Tensor& x, nn::KVCache& cache) const;

  Config config_;
  nn::LayerNorm ln_1_, ln_2_;
  Conv1D qkv_, attention_out_, mlp_in_, mlp_out_;
};

class Model : public nn::Module {
 public:
  /// From config.json and the weights in `folder`, in evaluation mode.
  static Model load(const std::filesystem::path& folder);

  /// The features [N, L, n_embd] of `tokens` [N, L], which follow those that `caches` have seen.
  Tensor features(const Tensor& tokens, std::vector<nn::KVCache>& caches) const;
  /// The scores of the next token. The head shares its weight with the token embedding.
  Tensor logits(const Tensor& features) const { return linear(features, wte_.weight); }
  /// Both, for whole sequences.
  Tensor operator()(const Tensor& tokens) const;

  const Config& config() const { return config_; }
  void visit(nn::Visitor& v) override;

 private:
  explicit Model(const Config& config);

  Config config_;
  nn::Embedding wte_, wpe_;
  nn::ModuleList<Block> blocks_;
  nn::LayerNorm ln_f_;
};

}  // namespace gpt2
