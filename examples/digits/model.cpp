#include "model.hpp"

#include <tapegrad/nn.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "output.hpp"

namespace digits {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Architecture, input, channels, kernel, hidden, dropout, classes,
                                   prepare)

namespace {

constexpr const char* architecture_key = "architecture";
constexpr const char* data_key = "trained_on";
constexpr int64_t most_weights = int64_t{1} << 28;

/// Adds layers to a network, and follows the shape of what they put out.
class Builder {
 public:
  explicit Builder(const Shape& input) : shape_(input) {
    if (input.size() != 3) fail("model", "inputs must be images [C, H, W], not {}", input);
  }

  // Pooling comes first, which leaves the norm and the ReLU a quarter of the work.
  void add_convolution_block(int64_t channels, int64_t kernel) {
    count_weights({channels, shape_[0], kernel, kernel});
    network.add(nn::Conv2d{shape_[0], channels, kernel, {.padding = kernel / 2, .bias = false}});
    shape_[0] = channels;
    if (shape_[1] >= 4 && shape_[2] >= 4) {
      network.add(nn::MaxPool2d{2});
      shape_ = {channels, shape_[1] / 2, shape_[2] / 2};
    }
    network.add(nn::BatchNorm2d{channels});
    network.add(nn::ReLU{});
  }

  void add_linear(int64_t width) {
    count_weights({width, shape_.numel()});
    network.add(nn::Linear{shape_.numel(), width});
    shape_ = {width};
  }

  nn::Sequential network;

 private:
  void count_weights(const Shape& weight) {
    if (weight.numel() > most_weights - weights_) {
      fail("model", "it would have more than {} weights; choose smaller layers", most_weights);
    }
    weights_ += weight.numel();
  }

  Shape shape_;
  int64_t weights_ = 0;
};

Architecture read_architecture(const TensorFile& file, const std::string& path) {
  if (!file.metadata.contains(architecture_key)) {
    fail(path, "it does not describe its architecture; give the model.safetensors of a run");
  }
  try {
    return Json::parse(file.metadata.at(architecture_key)).get<Architecture>();
  } catch (const Json::exception& error) {
    fail(path, "its architecture cannot be read: {}", error.what());
  }
}

}  // namespace

nn::Sequential build_network(const Architecture& architecture) {
  Builder builder(architecture.input);
  for (const int64_t channels : architecture.channels) {
    builder.add_convolution_block(channels, architecture.kernel);
  }
  builder.network.add(nn::Flatten{});
  for (const int64_t width : architecture.hidden) {
    builder.add_linear(width);
    builder.network.add(nn::ReLU{});
    if (architecture.dropout > 0) builder.network.add(nn::Dropout{architecture.dropout});
  }
  builder.add_linear(std::ssize(architecture.classes));
  return std::move(builder.network);
}

std::string describe(const Architecture& architecture) {
  std::string text = fmt::format("MLP {}", Shape(architecture.input).numel());
  if (!architecture.channels.empty()) {
    text = fmt::format("CNN {}c", fmt::join(architecture.channels, "c-"));
  }
  for (const int64_t width : architecture.hidden) text += fmt::format("-{}", width);
  return fmt::format("{}-{}", text, architecture.classes.size());
}

void save_model(const Model& model, const std::filesystem::path& path) {
  nn::save(model.network, path,
           {{architecture_key, to_text(model.architecture)}, {data_key, model.trained_on}});
}

Model load_model(const std::filesystem::path& path) {
  TensorFile file = load_safetensors(path);
  const Architecture architecture = read_architecture(file, path.string());
  Model model{architecture, build_network(architecture), file.metadata[data_key]};
  nn::load_state(model.network, file.tensors);
  model.network.eval();
  return model;
}

}  // namespace digits
