#pragma once

#include <tapegrad/data/dataset.hpp>
#include <tapegrad/nn/sequential.hpp>

#include <filesystem>

#include "common/digit_style.hpp"

namespace digits {

using namespace tapegrad;

/// All that it takes to build a model again and to feed it. It is saved with the weights.
struct Architecture {
  std::vector<int64_t> input{1, 28, 28};
  std::vector<int64_t> channels{};  ///< of each convolution block; none in a plain MLP
  int64_t kernel = 3;
  std::vector<int64_t> hidden{};  ///< the widths of the fully connected layers
  double dropout = 0;
  data::ClassNames classes{};
  std::string prepare = "handwriting";  ///< how an image file becomes an input
};

/// A network with fresh weights, drawn from the global generator.
nn::Sequential build_network(const Architecture& architecture);

/// Such as "MLP 784-512-256-10".
std::string describe(const Architecture& architecture);

/// What a model knows of its training data. It is saved with the weights too.
struct TrainingRecord {
  std::string fingerprint{};
  std::string images{};  ///< the `image_digests` of the training part
  data::InputFormat format{};
  std::optional<bool> transposed{};  ///< the flag, if it was given
  DigitStyle style{};
};

struct Model {
  Architecture architecture;
  nn::Sequential network;
  TrainingRecord trained_on{};

  /// Whether it has only a fingerprint, of the kind that format_1.hpp describes.
  bool is_of_format_1() const { return trained_on.images.empty(); }
};

void save_model(const Model& model, const std::filesystem::path& path);
/// Returns it in evaluation mode.
Model load_model(const std::filesystem::path& path);

}  // namespace digits
