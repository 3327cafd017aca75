// LibTorch as a contender, and oneDNN for matrix products.

#include <dnnl.hpp>

#include "job.hpp"
#include "shared_jobs.hpp"

namespace bench {
namespace {

namespace nn = torch::nn;

struct Transformer : nn::Module {
  Transformer() {
    for (int i = 0; i < 4; ++i) {
      blocks->push_back(nn::TransformerEncoderLayer(
          nn::TransformerEncoderLayerOptions(128, 4).dim_feedforward(512).dropout(0)));
    }
  }
  Tensor forward(const Tensor& tokens) {
    Tensor x = embedding(tokens.t());
    for (const auto& block : *blocks)
      x = block->as<nn::TransformerEncoderLayer>()->forward(x, mask);
    return head(x).transpose(0, 1).flatten(0, 1);
  }
  nn::Embedding embedding = register_module("embedding", nn::Embedding(vocabulary, 128));
  nn::ModuleList blocks = register_module("blocks", nn::ModuleList());
  nn::Linear head = register_module("head", nn::Linear(128, vocabulary));
  Tensor mask = nn::TransformerImpl::generate_square_subsequent_mask(sequence_length);
};

struct Recurrent : nn::Module {
  Tensor forward(const Tensor& tokens) {
    return head(std::get<0>(lstm(embedding(tokens)))).flatten(0, 1);
  }
  nn::Embedding embedding = register_module("embedding", nn::Embedding(vocabulary, 256));
  nn::LSTM lstm = register_module("lstm", nn::LSTM(nn::LSTMOptions(256, 256).batch_first(true)));
  nn::Linear head = register_module("head", nn::Linear(256, vocabulary));
};

nn::Sequential make_model(const std::string& workload) {
  if (workload == "transformer") return nn::Sequential(Transformer());
  if (workload == "lstm") return nn::Sequential(Recurrent());
  if (workload == "cnn") {
    return nn::Sequential(nn::Conv2d(nn::Conv2dOptions(1, 16, 3).padding(1)), nn::ReLU(),
                          nn::MaxPool2d(2), nn::Conv2d(nn::Conv2dOptions(16, 32, 3).padding(1)),
                          nn::ReLU(), nn::MaxPool2d(2), nn::Flatten(), nn::Linear(32 * 7 * 7, 10));
  }
  const std::vector<int64_t> widths = mlp_widths(workload);
  nn::Sequential model{nn::Flatten()};
  for (size_t i = 1; i < widths.size(); ++i) {
    model->push_back(nn::Linear(widths[i - 1], widths[i]));
    if (i + 1 < widths.size()) model->push_back(nn::ReLU());
  }
  return model;
}

// torch::optim has no fused rules, so this calls the fused kernels that Python uses.
struct Training {
  Training(const std::string& workload, const std::filesystem::path& folder)
      : files(folder), model(make_model(workload)) {
    float* next = files.weights.data();
    for (Tensor& parameter : parameters) {
      parameter.data().copy_(torch::from_blob(next, parameter.sizes()));
      next += parameter.numel();
      if (parameter.dim() == 4)
        parameter.set_data(parameter.data().to(torch::MemoryFormat::ChannelsLast));
      if (workload == "online" || workload == "inference") continue;
      means.push_back(torch::zeros_like(parameter));
      squares.push_back(torch::zeros_like(parameter));
    }
    files.weights = std::vector<float>();
    const auto count = [](const auto& values) { return static_cast<int64_t>(values.size()); };
    inputs =
        (files.tokens.empty()
             ? torch::from_blob(files.images.data(), {count(files.images)}).view({-1, 1, 28, 28})
             : torch::from_blob(files.tokens.data(), {count(files.tokens)}, torch::kLong)
                   .view({-1, sequence_length}))
            .split(files.batch_size);
    labels = torch::from_blob(files.labels.data(), {count(files.labels)}, torch::kLong)
                 .chunk(count(inputs));
  }

  void train() {
    const size_t batch = steps++ % inputs.size();
    model->zero_grad();
    latest = torch::cross_entropy_loss(model->forward(inputs[batch]), labels[batch]);
    latest.backward();
    const torch::NoGradGuard no_grad;
    std::vector<Tensor> grads;
    for (const Tensor& parameter : parameters) grads.push_back(parameter.grad());
    if (means.empty())
      return torch::_fused_sgd_(parameters, grads, {}, 0, 0, 1e-2, 0, false, false, false);
    const std::vector<Tensor> counts(grads.size(), torch::tensor(static_cast<float>(steps)));
    torch::_fused_adam_(parameters, grads, means, squares, {}, counts, 1e-3, 0.9, 0.999, 0, 1e-8,
                        false, false);
  }

  void infer() {
    const c10::InferenceMode inference;
    latest = model->forward(inputs[steps++ % inputs.size()]);
  }

  WorkloadFiles files;
  nn::Sequential model;
  std::vector<Tensor> parameters = model->parameters(), means, squares, inputs, labels;
  Tensor latest;
  size_t steps = 0;
};

Job chain_job() {
  const Tensor w = trainable(torch::full({1}, 0.5));
  return {[w] {
            w.mutable_grad().reset();
            chain(w).backward();
          },
          [w] { return w.grad().item<double>(); }};
}

Job onednn_job(const Words& words) {
  const MatrixProduct product(words);
  const Tensor c = torch::empty({product.a.size(0), product.b.size(1)});
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const auto memory = [&](const Tensor& x) {
    return dnnl::memory({x.sizes().vec(), dnnl::memory::data_type::f32, x.strides().vec()}, engine,
                        x.data_ptr());
  };
  const dnnl::memory left = memory(product.a), right = memory(product.b), result = memory(c);
  const dnnl::matmul multiply({engine, left.get_desc(), right.get_desc(), result.get_desc()});
  const std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, left}, {DNNL_ARG_WEIGHTS, right}, {DNNL_ARG_DST, result}};
  return {
      [=, stream = dnnl::stream(engine), alive = product] { multiply.execute(stream, arguments); },
      [c] { return mean_magnitude(c); }};
}

}  // namespace

void use_threads(int count) {
  torch::set_num_threads(count);
  torch::globalContext().setFlushDenormal(true);
}

Job training_job(const std::string& workload, const std::filesystem::path& folder) {
  const auto training = std::make_shared<Training>(workload, folder);
  return {std::bind_front(workload == "inference" ? &Training::infer : &Training::train, training),
          [training] { return training->latest.abs().sum().item<double>(); }};
}

Job other_job(const Words& words) {
  return words.at(0) == "chain" ? chain_job() : onednn_job(words);
}

}  // namespace bench
