#pragma once

#include "model.hpp"

namespace gpt2 {

struct GenerateOptions {
  int tokens = 50;
  double temperature = 0.8;  ///< 0 always takes the likeliest token
  int top_k = 50;            ///< draw among this many of the likeliest
};

/// Continues `prompt`, and hands each new token to `on_token` until that returns false.
void generate(const Model& model, const std::vector<int64_t>& prompt,
              const GenerateOptions& options, const std::function<bool(int64_t)>& on_token);

struct FinetuneOptions {
  int steps = 100, batch_size = 4, context = 128;
  double lr = 5e-5;
};

/// Trains with AdamW, in the model's present mode, on consecutive windows of `text`; at its end it
/// starts again. `on_step` gets the loss before each step.
void finetune(Model& model, const std::vector<int64_t>& text, const FinetuneOptions& options,
              const std::function<void(int step, double loss)>& on_step);

}  // namespace gpt2
