#include "model.hpp"

#include <tapegrad/tensor/files.hpp>

#include <nlohmann/json.hpp>

namespace gpt2 {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Config, vocab_size, n_positions, n_embd, n_layer,
                                                n_head, layer_norm_epsilon, embd_pdrop, attn_pdrop,
                                                resid_pdrop)

namespace {

Config read_config(const std::filesystem::path& path) try {
  const auto json = nlohmann::json::parse(read_file(path));
  const nlohmann::json supported{{"model_type", "gpt2"},
                                 {"activation_function", "gelu_new"},
                                 {"scale_attn_weights", true},
                                 {"scale_attn_by_inverse_layer_idx", false}};
  for (const auto& item : supported.items()) {
    if (json.value(item.key(), item.value()) != item.value())
      fail(path.string(), "{} must be {}", item.key(), item.value().dump());
  }
  const auto config = json.get<Config>();
  if (config.n_layer < 1 || config.n_head < 1 || config.n_embd % config.n_head != 0)
    fail(path.string(), "n_layer must be positive, and n_head must divide n_embd");
  return config;
} catch (const nlohmann::json::exception& error) {
  fail(path.string(), "it is not a model's configuration: {}", error.what());
}

// Some files put "transformer." before the names, and some store the causal mask.
std::string own_name(const std::string& name) {
  if (name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias")) return "";
  return name.starts_with("transformer.") ? name.substr(name.find('.') + 1) : name;
}

}  // namespace

Block::Block(const Config& config)
    : config_(config),
      ln_1_(config.n_embd, {.eps = config.layer_norm_epsilon}),
      ln_2_(config.n_embd, {.eps = config.layer_norm_epsilon}),
      qkv_(config.n_embd, 3 * config.n_embd),
      attention_out_(config.n_embd, config.n_embd),
      mlp_in_(config.n_embd, 4 * config.n_embd),
      mlp_out_(4 * config.n_embd, config.n_embd) {}

Tensor Block::operator()(Tensor x, nn::KVCache& cache) const {
  const auto drop = [&](const Tensor& y) { return dropout(y, config_.resid_pdrop, is_training()); };
  x = x + drop(attend(ln_1_(x), cache));
  return x + drop(mlp_out_(gelu(mlp_in_(ln_2_(x)), GeluApproximation::tanh)));
}

Tensor Block::attend(const Tensor& x, nn::KVCache& cache) const {
  const Tensor projected = reshape(qkv_(x), {x.size(0), x.size(1), 3, config_.n_head, -1});
  const std::vector<Tensor> qkv = unbind(permute(projected, {2, 0, 3, 1, 4}));  // [N, heads, L, E]
  const Tensor heads =
      cache.attend(qkv[0], qkv[1], qkv[2],
                   {.dropout_p = is_training() ? config_.attn_pdrop : 0, .is_causal = true});
  return attention_out_(reshape(transpose(heads, 1, 2), x.shape()));
}

void Block::visit(nn::Visitor& v) {
  v("ln_1", ln_1_);
  v("attn.c_attn", qkv_);
  v("attn.c_proj", attention_out_);
  v("ln_2", ln_2_);
  v("mlp.c_fc", mlp_in_);
  v("mlp.c_proj", mlp_out_);
}

Model::Model(const Config& config)
    : config_(config),
      wte_(config.vocab_size, config.n_embd),
      wpe_(config.n_positions, config.n_embd),
      blocks_(config.n_layer, [&] { return Block(config); }),
      ln_f_(config.n_embd, {.eps = config.layer_norm_epsilon}) {}

Model Model::load(const std::filesystem::path& folder) {
  Model model(read_config(folder / "config.json"));
  nn::load(model, folder, {.rename = own_name});
  model.eval();
  return model;
}

Tensor Model::features(const Tensor& tokens, std::vector<nn::KVCache>& caches) const {
  caches.resize(blocks_.size());
  const int64_t seen = caches[0].length();
  Tensor x = wte_(tokens) + wpe_(arange(seen, seen + tokens.size(1)));
  x = dropout(x, config_.embd_pdrop, is_training());
  for (size_t i = 0; i < blocks_.size(); ++i) x = blocks_[i](x, caches[i]);
  return ln_f_(x);
}

Tensor Model::operator()(const Tensor& tokens) const {
  std::vector<nn::KVCache> caches;
  return logits(features(tokens, caches));
}

void Model::visit(nn::Visitor& v) {
  v("wte", wte_);
  v("wpe", wpe_);
  v("h", blocks_);
  v("ln_f", ln_f_);
  v("lm_head.weight", wte_.weight);
}

}  // namespace gpt2
