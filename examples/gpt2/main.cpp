// Continues a prompt with a published GPT-2, or fine-tunes it on a text file.
#include <tapegrad/tensor/files.hpp>

#include <CLI/CLI.hpp>

#include <iostream>

#include "tasks.hpp"
#include "tokenizer.hpp"

using namespace gpt2;
namespace fs = std::filesystem;

namespace {

void continue_prompt(const fs::path& folder, const std::string& prompt,
                     const GenerateOptions& options) {
  const Tokenizer tokenizer(folder);
  std::vector<int64_t> tokens = tokenizer.encode(prompt);
  if (tokens.empty()) tokens = {tokenizer.end_of_text()};
  std::string unprinted = prompt;
  generate(Model::load(folder), tokens, options, [&](int64_t token) {
    if (token == tokenizer.end_of_text()) return false;
    std::cout << std::exchange(unprinted, "") << tokenizer.decode(token) << std::flush;
    return true;
  });
  std::cout << unprinted << '\n';
}

// Without the byte-order mark and the carriage returns that some editors add.
std::string read_text(const fs::path& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  return text;
}

void learn_text(const fs::path& folder, const fs::path& file, const fs::path& out,
                const FinetuneOptions& options) {
  if (fs::exists(out / "model.safetensors") || fs::exists(out / "model.safetensors.index.json"))
    fail("gpt2", "{} already holds a model; choose another --out", out.string());
  const std::vector<int64_t> text = Tokenizer(folder).encode(read_text(file));
  Model model = Model::load(folder);
  // These come first, so that a folder that cannot be written is found before the training.
  fs::create_directories(out);
  for (const char* name : {"config.json", "tokenizer.json"})
    write_file(out / name, read_file(folder / name));

  model.train();
  finetune(model, text, options, [](int step, double loss) {
    std::cerr << fmt::format("step {}: loss {:.4f}\n", step, loss);
  });
  nn::save(model, out / "model.safetensors");
}

}  // namespace

int main(int argc, char** argv) try {
  std::string folder, prompt, file, out;
  GenerateOptions sampling;
  FinetuneOptions training;
  uint64_t seed = 0;
  const CLI::Range count(1, 100'000'000);

  CLI::App app("Runs or fine-tunes GPT-2, from a folder with its published files.");
  app.require_subcommand(1)->option_defaults()->always_capture_default();
  CLI::App* run = app.add_subcommand("generate", "Continue a prompt");
  CLI::App* learn = app.add_subcommand("finetune", "Train on a text file, and save the result");
  for (CLI::App* command : {run, learn}) {
    command->add_option("model", folder, "Holds config.json, tokenizer.json and model.safetensors")
        ->required()
        ->check(CLI::ExistingDirectory);
    command->add_option("--seed", seed, "Fixes the random draws");
  }
  run->add_option("prompt", prompt, "How the text begins");
  run->add_option("--tokens", sampling.tokens, "The most tokens to add")->check(count);
  run->add_option("--temperature", sampling.temperature, "0 always takes the likeliest token")
      ->check(CLI::NonNegativeNumber);
  run->add_option("--top-k", sampling.top_k, "Draw among this many likeliest tokens")->check(count);
  learn->add_option("file", file, "The text to learn, in UTF-8")->required();
  learn->add_option("--out", out, "The folder for the new model")->required();
  learn->add_option("--steps", training.steps, "Training steps")->check(count);
  learn->add_option("--batch-size", training.batch_size, "Windows of text in a step")->check(count);
  learn->add_option("--context", training.context, "Tokens in a window")->check(count);
  learn->add_option("--lr", training.lr, "The learning rate")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  manual_seed(seed);
  if (run->parsed()) {
    continue_prompt(folder, prompt, sampling);
  } else {
    learn_text(folder, file, out, training);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
