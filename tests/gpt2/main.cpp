// gpt2_check MODEL EXPECTED: compares examples/gpt2 with what tests/interop/gpt2.py got from
// transformers for that model. It prints the differences, and fails if one is too large.
#include <iostream>

#include "tasks.hpp"
#include "tokenizer.hpp"

using namespace gpt2;

namespace {

using Tokens = std::vector<int64_t>;

constexpr double tolerance = 1e-4;

double largest_difference(const Tensor& a, const Tensor& b) {
  return max(abs(to(a, DType::f64) - to(b, DType::f64))).item<double>();
}

struct Comparison {
  TensorFile expected;
  bool passes = true;

  const Tensor& operator[](const std::string& name) const {
    const Tensor* found = expected.find(name);
    if (found == nullptr) fail("gpt2_check", "the expected values lack {}", name);
    return *found;
  }
  Tokens tokens(const std::string& name) const { return (*this)[name].to_vector<int64_t>(); }

  void report(bool holds, const std::string& finding) {
    std::cout << (holds ? "ok      " : "FAILED  ") << finding << '\n';
    passes = passes && holds;
  }

  // As everywhere in the tests, the tolerance is relative for numbers above 1.
  void close(std::string_view what, const Tensor& ours, const Tensor& theirs) {
    const Tensor error = abs(to(ours, DType::f64) - to(theirs, DType::f64));
    const double scaled = max(error / (1 + abs(to(theirs, DType::f64)))).item<double>();
    report(ours.shape() == theirs.shape() && scaled <= tolerance,
           fmt::format("{}: differ by at most {:.1e}, or {:.1e} relative to 1 + |value|", what,
                       largest_difference(ours, theirs), scaled));
  }
};

void check_tokens(Comparison& compare, const Tokenizer& tokenizer) {
  size_t wrong = 0, count = 0;
  for (const auto& [name, value] : compare.expected.tensors) {
    if (!name.starts_with("text/")) continue;
    const std::vector<uint8_t> bytes = value.to_vector<uint8_t>();
    const std::string text(bytes.begin(), bytes.end());
    const Tokens tokens = tokenizer.encode(text);
    std::string decoded;
    for (const int64_t token : tokens) decoded += tokenizer.decode(token);
    if (tokens != compare.tokens("tokens/" + name.substr(5)) || decoded != text) {
      std::cout << name << " differs\n";
      ++wrong;
    }
    count += tokens.size();
  }
  compare.report(wrong == 0 && count > 0,
                 fmt::format("token ids: {} tokens, {} texts differ", count, wrong));
}

// Published models have logits of about 100, so f32 rounding shows in their fourth decimal.
void check_logits(Comparison& compare, Model& model) {
  const Tensor prompt = unsqueeze(compare["prompt"], 0), exact = compare["logits in f64"];
  const Tensor logits = model(prompt)[0];
  compare.close("logits", logits, compare["logits"]);
  nn::to(model, DType::f64);
  const double difference = largest_difference(model(prompt)[0], exact);
  nn::to(model, DType::f32);
  compare.report(difference < 1e-9,
                 fmt::format("logits in f64: differ by at most {:.1e}. In f32, ours are {:.1e} "
                             "from them, and transformers' {:.1e}",
                             difference, largest_difference(logits, exact),
                             largest_difference(compare["logits"], exact)));
}

void check_generation(Comparison& compare, const Model& model) {
  const Tokens prompt = compare.tokens("prompt");
  Tokens greedy;
  generate(model, prompt, {.tokens = 50, .temperature = 0}, [&](int64_t token) {
    greedy.push_back(token);
    return true;
  });
  compare.report(greedy == compare.tokens("greedy"), "50 greedy tokens, with the cache");
}

void check_finetuning(Comparison& compare, Model& model) {
  std::vector<double> losses;
  finetune(model, compare.tokens("training"),
           {.steps = 20, .batch_size = 2, .context = 32, .lr = compare["lr"].item<double>()},
           [&](int /*step*/, double loss) { losses.push_back(loss); });
  compare.close(fmt::format("20 losses, from {:.4f} to {:.4f}", losses.front(), losses.back()),
                tensor(losses, DType::f64), compare["losses"]);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) fail("gpt2_check", "usage: gpt2_check MODEL EXPECTED");
  Comparison compare{load_safetensors(argv[2])};
  check_tokens(compare, Tokenizer(argv[1]));
  Model model = Model::load(argv[1]);
  check_logits(compare, model);
  check_generation(compare, model);
  check_finetuning(compare, model);
  return compare.passes ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
