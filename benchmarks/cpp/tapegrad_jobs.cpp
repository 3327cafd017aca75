// tapegrad as a contender, through its ordinary public interface.

#include <hwy/targets.h>
#include <oneapi/tbb/global_control.h>

#include <cstdlib>

#include "shared_jobs.hpp"

namespace bench {
namespace {

using namespace tapegrad;

struct Transformer : nn::Layer {
  nn::Embedding embedding{vocabulary, 128};
  nn::ModuleList<nn::TransformerEncoderLayer> blocks{
      4, [] {
        return nn::TransformerEncoderLayer(
            128, 4, {.dim_feedforward = 512, .dropout = 0, .batch_first = true});
      }};
  nn::Linear head{128, vocabulary};

  Tensor forward(const Tensor& tokens) const override {
    Tensor x = embedding(tokens);
    for (const auto& block : blocks) x = block(x, {.is_causal = true});
    return flatten(head(x), 0, 1);
  }
  void visit(nn::Visitor& v) override {
    v("embedding", embedding);
    v("blocks", blocks);
    v("head", head);
  }
};

struct Recurrent : nn::Layer {
  nn::Embedding embedding{vocabulary, 256};
  nn::LSTM lstm{256, 256, {.batch_first = true}};
  nn::Linear head{256, vocabulary};

  Tensor forward(const Tensor& tokens) const override {
    return flatten(head(lstm(embedding(tokens)).output), 0, 1);
  }
  void visit(nn::Visitor& v) override {
    v("embedding", embedding);
    v("lstm", lstm);
    v("head", head);
  }
};

nn::Sequential make_model(const std::string& workload) {
  if (workload == "transformer") return {Transformer()};
  if (workload == "lstm") return {Recurrent()};
  if (workload == "cnn") {
    return {nn::Conv2d{1, 16, 3, {.padding = 1}},
            nn::ReLU{},
            nn::MaxPool2d{2},
            nn::Conv2d{16, 32, 3, {.padding = 1}},
            nn::ReLU{},
            nn::MaxPool2d{2},
            nn::Flatten{},
            nn::Linear{32 * 7 * 7, 10}};
  }
  const std::vector<int64_t> widths = mlp_widths(workload);
  nn::Sequential model{nn::Flatten{}};
  for (size_t i = 1; i < widths.size(); ++i) {
    model.add(nn::Linear{widths[i - 1], widths[i]});
    if (i + 1 < widths.size()) model.add(nn::ReLU{});
  }
  return model;
}

std::unique_ptr<optim::Optimizer> make_optimizer(const std::string& rule,
                                                 const NamedTensors& parameters) {
  using namespace optim;
  const auto make = [&]<class Options>(Options options) {
    return std::make_unique<Fused<Options>>(parameters, options);
  };
  if (rule == "sgd") return make(SgdOptions{});
  if (rule == "momentum" || rule == "nesterov")
    return make(MomentumOptions{.nesterov = rule == "nesterov"});
  if (rule == "adagrad") return make(AdaGradOptions{});
  if (rule == "rmsprop") return make(RmsPropOptions{});
  if (rule == "adadelta") return make(AdaDeltaOptions{});
  if (rule == "adamw") return make(AdamWOptions{});
  if (rule == "lion") return make(LionOptions{});
  return make(AdamOptions{.amsgrad = rule == "amsgrad"});
}

struct Training {
  Training(const std::string& workload, const std::filesystem::path& folder)
      : files(folder),
        model(make_model(workload)),
        optimizer(make_optimizer(workload == "online" ? "sgd" : "adam", model.parameters())) {
    float* next = files.weights.data();
    for (const auto& [name, parameter] : model.parameters()) {
      assign(parameter, from_blob(next, parameter.shape()));
      next += parameter.numel();
    }
    files.weights = std::vector<float>();
    const auto whole = [](auto& values) { return tensor(std::exchange(values, {})); };
    inputs = split(files.tokens.empty() ? reshape(whole(files.images), {-1, 1, 28, 28})
                                        : reshape(whole(files.tokens), {-1, sequence_length}),
                   files.batch_size);
    labels = chunk(whole(files.labels), inputs.size());
  }

  void train() {
    const size_t batch = steps++ % inputs.size();
    Tape tape;
    latest = cross_entropy(model(inputs[batch]), labels[batch]);
    optimizer->step(tape.gradients(latest));
  }

  void infer() { latest = model(inputs[steps++ % inputs.size()]); }

  WorkloadFiles files;
  nn::Sequential model;
  std::unique_ptr<optim::Optimizer> optimizer;
  std::vector<Tensor> inputs, labels;
  Tensor latest;
  size_t steps = 0;
};

Job chain_job() {
  const Tensor w = parameter(full({1}, 0.5));
  auto result = std::make_shared<Gradients>();
  return {[=] {
            Tape tape;
            *result = tape.gradients(chain(w));
          },
          [=] { return (*result)[w].item<double>(); }};
}

// "mlp BATCH WIDTH": a training step with one hidden layer.
Job mlp_job(const Words& words) {
  const int64_t batch = std::stoll(words.at(1)), width = std::stoll(words.at(2));
  manual_seed(0);
  const std::shared_ptr<nn::Sequential> model(
      new nn::Sequential{nn::Linear{784, width}, nn::ReLU{}, nn::Linear{width, 10}});
  const auto optimizer = std::make_shared<optim::Adam>(model->parameters());
  const Tensor inputs = rand({batch, 784}), labels = randint(0, 10, {batch});
  return {[=] {
            Tape tape;
            optimizer->step(tape.gradients(cross_entropy((*model)(inputs), labels)));
          },
          [=] { return mean_magnitude((*model)(inputs)); }};
}

// "infer WIDTH": one sample through two hidden layers.
Job inference_job(int64_t width) {
  manual_seed(0);
  const std::shared_ptr<nn::Sequential> model(
      new nn::Sequential{nn::Linear{784, width}, nn::ReLU{}, nn::Linear{width, width}, nn::ReLU{},
                         nn::Linear{width, 10}});
  const Tensor input = rand({1, 784});
  return {[=] { (*model)(input); }, [=] { return mean_magnitude((*model)(input)); }};
}

// "update RULE COUNT SIZE": an optimizer's step on COUNT tensors.
Job update_job(const Words& words) {
  const int64_t size = std::stoll(words.at(3));
  NamedTensors parameters;
  Gradients gradients;
  for (int i = 0; i < std::stoi(words.at(2)); ++i) {
    parameters.push_back({std::to_string(i), parameter(ones({size}))});
    gradients.set(parameters.back().tensor, linspace(0.5, 1, size));
  }
  const std::shared_ptr<optim::Optimizer> optimizer = make_optimizer(words.at(1), parameters);
  return {[=] { optimizer->step(gradients); },
          [first = parameters[0].tensor] { return first[0].item<double>(); }};
}

Job matmul_job(const Words& words) {
  auto result = std::make_shared<Tensor>();
  return {[result, product = MatrixProduct(words)] {
            *result = Tensor();
            *result = matmul(product.a, product.b);
          },
          [result] { return mean_magnitude(*result); }};
}

// `compare.py --avx2` sets this for LibTorch; it holds Highway to the same.
[[maybe_unused]] const bool held_to_avx2 =
    std::getenv("ATEN_CPU_CAPABILITY") != nullptr && (hwy::DisableTargets(HWY_AVX3), true);

}  // namespace

void use_threads(int count) {
  static const tbb::global_control even_beyond_cores(tbb::global_control::max_allowed_parallelism,
                                                     count);
  set_num_threads(count);
}

Job training_job(const std::string& workload, const std::filesystem::path& folder) {
  const auto training = std::make_shared<Training>(workload, folder);
  return {std::bind_front(workload == "inference" ? &Training::infer : &Training::train, training),
          [training] { return sum(abs(training->latest)).item<double>(); }};
}

Job other_job(const Words& words) {
  if (words.at(0) == "chain") return chain_job();
  if (words.at(0) == "formula") return formula_job(words);
  if (words.at(0) == "peak") return peak_job(std::stoll(words.at(1)));
  if (words.at(0) == "mlp") return mlp_job(words);
  if (words.at(0) == "infer") return inference_job(std::stoll(words.at(1)));
  if (words.at(0) == "file") return file_job(words.at(1), words.at(2));
  return words.at(0) == "update" ? update_job(words) : matmul_job(words);
}

}  // namespace bench
