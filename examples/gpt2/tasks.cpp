#include "tasks.hpp"

#include <tapegrad/optim.hpp>

namespace gpt2 {
namespace {

int64_t choose(const Tensor& logits, const GenerateOptions& options) {
  if (options.temperature == 0) return argmax(logits).item<int64_t>();
  const auto [best, tokens] = topk(logits, std::min<int64_t>(options.top_k, logits.numel()));
  return tokens[multinomial(softmax(best / options.temperature, 0), 1)].item<int64_t>();
}

void require_fit(const Model& model, std::string_view what, int64_t tokens) {
  const int64_t most = model.config().n_positions;
  if (tokens > most)
    fail("gpt2", "{} would be {} tokens, and the model takes {}", what, tokens, most);
}

}  // namespace

void generate(const Model& model, const std::vector<int64_t>& prompt,
              const GenerateOptions& options, const std::function<bool(int64_t)>& on_token) {
  require_fit(model, "the prompt and its continuation", std::ssize(prompt) + options.tokens);
  std::vector<nn::KVCache> caches;
  std::vector<int64_t> unseen = prompt;
  for (int i = 0; i < options.tokens; ++i) {
    const Tensor features = model.features(unsqueeze(tensor(unseen), 0), caches);
    unseen = {choose(model.logits(features[0][-1]), options)};
    if (!on_token(unseen[0])) return;
  }
}

void finetune(Model& model, const std::vector<int64_t>& text, const FinetuneOptions& options,
              const std::function<void(int step, double loss)>& on_step) {
  require_fit(model, "the context", options.context);
  if (text.size() < 2) fail("gpt2", "the text has {} tokens; training needs 2", text.size());
  optim::AdamW adam(model.parameters(), {.lr = options.lr});
  size_t position = 0;
  for (int step = 1; step <= options.steps; ++step) {
    std::vector<int64_t> run(int64_t{options.batch_size} * options.context + 1);
    for (size_t i = 0; i < run.size(); ++i) run[i] = text[(position + i) % text.size()];
    position += run.size() - 1;
    const Tensor tokens = tensor(run),
                 inputs = reshape(slice(tokens, 0, 0, -1), {-1, options.context});

    Tape tape;
    const Tensor loss = cross_entropy(flatten(model(inputs), 0, 1), slice(tokens, 0, 1));
    Gradients gradients = tape.gradients(loss);
    optim::clip_grad_norm(gradients, 1.0);
    adam.step(gradients);
    on_step(step, loss.item<double>());
  }
}

}  // namespace gpt2
