// Trains a small transformer to predict the next character of a text file, then samples from it.
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>
#include <tapegrad/tensor/files.hpp>

#include <CLI/CLI.hpp>

#include <iostream>

#include "alphabet.hpp"

using namespace tapegrad;

namespace {

struct Settings {
  std::string file, prompt;
  int steps = 1000, batch = 32, context = 64, width = 128, heads = 4, layers = 4, length = 400;
  double lr = 3e-3, dropout = 0, temperature = 0.8;
  uint64_t seed = 0;
};

struct Transformer : nn::Layer {
  Transformer(int64_t characters, const Settings& s)
      : letters(characters, s.width),
        positions(s.context, s.width),
        norm(s.width),
        head(s.width, characters) {
    for (int i = 0; i < s.layers; ++i) {
      blocks.add({s.width,
                  s.heads,
                  {.dim_feedforward = int64_t{4} * s.width,
                   .dropout = s.dropout,
                   .activation = nn::GELU{},
                   .batch_first = true,
                   .norm_first = true}});
    }
  }

  // From characters [N, L] to the logits [N, L, characters] of the one after each.
  Tensor forward(const Tensor& text) const override {
    Tensor x = letters(text) + positions(arange(text.size(1)));
    for (const auto& block : blocks) x = block(x, {.is_causal = true});
    return head(norm(x));
  }

  void visit(nn::Visitor& v) override {
    v("letters", letters);
    v("positions", positions);
    v("blocks", blocks);
    v("norm", norm);
    v("head", head);
  }

  nn::Embedding letters, positions;
  nn::ModuleList<nn::TransformerEncoderLayer> blocks;
  nn::LayerNorm norm;
  nn::Linear head;
};

// The loss on a batch of windows of `text`, which `stream` chooses.
Tensor loss_on(const Transformer& model, const Tensor& text, const Settings& s,
               RandomStream stream) {
  const int64_t context = std::min<int64_t>(s.context, text.numel() - 1);
  const Tensor windows = randint(0, text.numel() - context, {s.batch, 1}, stream) + arange(context);
  return cross_entropy(flatten(model(text[windows]), 0, 1), flatten(text[windows + 1]));
}

void train(Transformer& model, const Tensor& text, const Settings& s) {
  const int64_t cut = text.numel() * 9 / 10;
  const Tensor training = slice(text, 0, 0, cut), held_out = slice(text, 0, cut);
  optim::AdamW adam(model.parameters(), {.lr = s.lr});
  adam.set_schedule(optim::warmup(1 + s.steps / 20, optim::cosine(s.steps, 0.1)));
  for (int step = 1; step <= s.steps; ++step) {
    Tape tape;
    const Tensor loss = loss_on(model, training, s, next_random_stream());
    adam.step(tape.gradients(loss));
    if (step % 100 != 0 && step != s.steps) continue;
    const nn::ModeScope evaluating(model, false);
    std::cerr << fmt::format("step {}: loss {:.3f}, on held-out text {:.3f}\n", step,
                             loss.item<double>(),
                             loss_on(model, held_out, s, RandomStream(0)).item<double>());
  }
}

void continue_text(const Transformer& model, std::vector<int64_t>& text, const Settings& s) {
  for (int i = 0; i < s.length; ++i) {
    const Tensor logits = model(unsqueeze(slice(tensor(text), 0, -s.context), 0))[0][-1];
    text.push_back(multinomial(softmax(logits / s.temperature, 0), 1).item<int64_t>());
  }
}

void run(const Settings& s) {
  const std::string contents = read_file(s.file);
  const Alphabet alphabet(contents);
  const std::vector<int64_t> text = alphabet.encode(contents);
  if (text.size() < 20) fail(s.file, "it has {} characters; training needs 20", text.size());
  std::vector<int64_t> sample = s.prompt.empty() ? std::vector{text[0]} : alphabet.encode(s.prompt);

  manual_seed(s.seed);
  Transformer model(alphabet.size(), s);
  train(model, tensor(text), s);
  model.eval();
  continue_text(model, sample, s);
  std::cout << alphabet.decode(sample) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  Settings s;
  CLI::App app("Trains a character-level transformer on a text file, then samples from it.");
  app.add_option("file", s.file, "The text to learn, in UTF-8")->required();
  app.add_option("--prompt", s.prompt, "How the sample begins");
  app.add_flag_callback(
      "--smoke", [&] { s.steps = 30, s.batch = 8, s.context = s.width = 16, s.layers = 1; },
      "A tiny model and a few steps, for a quick check");
  app.option_defaults()->always_capture_default();
  const auto add_count = [&](const std::string& name, int& value, const std::string& help) {
    app.add_option(name, value, help)->check(CLI::Range(1, 100'000'000));
  };
  add_count("--steps", s.steps, "Training steps");
  add_count("--batch-size", s.batch, "Windows of text in a step");
  add_count("--context", s.context, "Characters in a window");
  add_count("--width", s.width, "Features for each character");
  add_count("--heads", s.heads, "Attention heads; they must divide the width");
  add_count("--layers", s.layers, "Transformer blocks");
  add_count("--length", s.length, "Characters to sample");
  app.add_option("--lr", s.lr, "The highest learning rate")->check(CLI::PositiveNumber);
  app.add_option("--dropout", s.dropout, "For a short text, try 0.1")->check(CLI::Range(0.0, 1.0));
  app.add_option("--temperature", s.temperature, "Lower gives more predictable samples")
      ->check(CLI::PositiveNumber);
  app.add_option("--seed", s.seed, "Fixes the weights, the batches and the sample");
  CLI11_PARSE(app, argc, argv);
  run(s);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
