#include "common/model.hpp"

#include <tapegrad/nn.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "common/file_flags.hpp"

namespace digits {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Architecture, input, channels, kernel, hidden, dropout, classes,
                                   prepare)

namespace {

constexpr const char* architecture_key = "architecture";
constexpr const char* data_key = "trained_on";
constexpr const char* images_key = "training_images";
constexpr const char* format_key = "input_format";
constexpr int64_t most_weights = int64_t{1} << 28;

/// The most weights that a network may have, and what to say of more.
struct Budget {
  int64_t weights;
  std::string complaint;
};

/// Adds layers to a network, and follows the shape of what they put out.
class Builder {
 public:
  Builder(const Shape& input, Budget budget) : shape_(input), budget_(std::move(budget)) {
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
    if (weight.numel() > budget_.weights) fail("model", "{}", budget_.complaint);
    budget_.weights -= weight.numel();
  }

  Shape shape_;
  Budget budget_;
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

std::string format_as_text(const TrainingRecord& record) {
  Json fields = FileFlags{.pixel_range = record.format.pixel_range, .transposed = record.transposed}
                    .as_json();
  fields["label"] = record.format.label;
  fields["columns"] = record.format.columns;
  fields["frame"] = record.style.frame;
  fields["dark_ink"] = record.style.dark_ink;
  return to_text(fields);
}

TrainingRecord read_training_record(TensorFile& file, const std::string& path) {
  TrainingRecord record{file.metadata[data_key], file.metadata[images_key]};
  if (!file.metadata.contains(format_key)) return record;
  try {
    const Json fields = Json::parse(file.metadata.at(format_key));
    FileFlags flags;
    flags.update(fields);
    record.format = {fields.at("columns").get<std::vector<std::string>>(), flags.pixel_range,
                     flags.label};
    record.transposed = flags.transposed;
    record.style = {fields.at("frame").get<int64_t>(), fields.at("dark_ink").get<bool>()};
    return record;
  } catch (const Json::exception& error) {
    fail(path, "its input format cannot be read: {}", error.what());
  }
}

nn::Sequential build_within(const Budget& budget, const Architecture& architecture) {
  Builder builder(architecture.input, budget);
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

Budget budget_of(const TensorFile& file, const std::string& path) {
  int64_t held = 0;
  for (const NamedTensor& part : file.tensors) held += part.tensor.numel();
  return {held, fmt::format("{} describes more weights than the {} that it holds", path, held)};
}

}  // namespace

nn::Sequential build_network(const Architecture& architecture) {
  const std::string complaint =
      fmt::format("it would have more than {} weights; choose smaller layers", most_weights);
  return build_within({most_weights, complaint}, architecture);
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
           {{architecture_key, to_text(model.architecture)},
            {data_key, model.trained_on.fingerprint},
            {images_key, model.trained_on.images},
            {format_key, format_as_text(model.trained_on)}});
}

Model load_model(const std::filesystem::path& path) {
  TensorFile file = load_safetensors(path);
  const Architecture architecture = read_architecture(file, path.string());
  Model model{architecture, build_within(budget_of(file, path.string()), architecture),
              read_training_record(file, path.string())};
  nn::load_state(model.network, file.tensors);
  model.network.eval();
  return model;
}

}  // namespace digits
