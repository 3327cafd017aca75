#pragma once

#include <tapegrad/data/dataset.hpp>
#include <tapegrad/nn/sequential.hpp>

#include <filesystem>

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
  std::string prepare = "handwriting";  ///< how a picture becomes an input
};

/// A network with fresh weights, drawn from the global generator.
nn::Sequential build_network(const Architecture& architecture);

/// Such as "MLP 784-512-256-10".
std::string describe(const Architecture& architecture);

struct Model {
  Architecture architecture;
  nn::Sequential network;
  std::string trained_on{};  ///< the fingerprint of its data
};

void save_model(const Model& model, const std::filesystem::path& path);
/// Returns it in evaluation mode.
Model load_model(const std::filesystem::path& path);

}  // namespace digits
