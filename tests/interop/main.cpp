// The C++ half of check.py, which runs it as `interop FOLDER`.
#include <tapegrad/tapegrad.hpp>

#include <iostream>

using namespace tapegrad;
using Path = std::filesystem::path;

namespace {

struct Transformer : nn::Layer {
  nn::Embedding embedding{20, 16};
  nn::ModuleList<nn::TransformerEncoderLayer> blocks{2, make_block};
  nn::Linear head{16, 20};

  static nn::TransformerEncoderLayer make_block() {
    return {16, 4, {.dim_feedforward = 32, .batch_first = true}};
  }
  Tensor forward(const Tensor& tokens) const override {
    Tensor x = embedding(tokens);
    for (const auto& block : blocks) x = block(x, {.is_causal = true});
    return head(x);
  }
  void visit(nn::Visitor& v) override {
    v("embedding", embedding);
    v("blocks", blocks);
    v("head", head);
  }
};

/// Saves the model with its outputs, then gives the outputs of PyTorch's weights.
void exchange_weights(nn::Layer&& model, const Path& folder) {
  const Tensor inputs = load_npy(folder / "inputs.npy");
  model(inputs);  // moves the running statistics
  model.eval();
  nn::save(model, folder / "ours.safetensors");
  save_npy(model(inputs), folder / "ours.npy");
  nn::load(model, folder / "theirs.safetensors");
  save_npy(model(inputs), folder / "theirs.npy");
}

void copy_arrays(const Path& from, const Path& to) {
  for (const auto& file : std::filesystem::directory_iterator(from)) {
    save_npy(load_npy(file.path()), to / file.path().filename());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Path folder = argc > 1 ? argv[1] : ".";
  manual_seed(0);
  exchange_weights(nn::Sequential{nn::Linear{12, 32}, nn::ReLU{}, nn::Linear{32, 5}},
                   folder / "mlp");
  exchange_weights(nn::Sequential{nn::Conv2d{3, 8, 3, {.padding = 1}}, nn::BatchNorm2d{8},
                                  nn::ReLU{}, nn::MaxPool2d{2}, nn::Flatten{}, nn::Linear{128, 5}},
                   folder / "cnn");
  exchange_weights(Transformer{}, folder / "transformer");
  nn::Sequential tied;
  const Tensor embedding = tied.add(nn::Embedding{20, 4}).weight;
  tied.add(nn::Linear{4, 20}).weight = embedding;
  exchange_weights(std::move(tied), folder / "tied");
  copy_arrays(folder / "arrays", folder / "copies");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
