#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/tensor/weights.hpp>

#include <functional>

namespace tapegrad::nn {

/// Writes the parameters and buffers as safetensors, under the names of PyTorch's `state_dict`.
/// A tied tensor is stored once, under its first name.
void save(const Module& model, const std::filesystem::path& path, const Metadata& metadata = {});

struct LoadOptions {
  /// If false, tensors that are missing, extra or of another shape are skipped and reported.
  /// It is still an error if nothing fits.
  bool strict = true;
  /// Gives the model's name for each stored name, or "" to ignore that tensor.
  std::function<std::string(const std::string&)> rename{};
};

/// What a load with `strict = false` skipped.
struct LoadResult {
  std::vector<std::string> missing_keys;     ///< in the model only
  std::vector<std::string> unexpected_keys;  ///< in the file only, after renaming
  std::vector<std::string> mismatched_keys;  ///< in both, with different shapes
};

/// Reads whatever `load_weights` reads into the model, in place and converted to its dtypes. If a
/// name is missing or extra, or a shape differs, it throws a list of them all and leaves the model
/// as it was.
LoadResult load(Module& model, const std::filesystem::path& path, const LoadOptions& options = {});
/// The same from a file that is already in memory, as `parse_weights` gives it.
LoadResult load(Module& model, const TensorFile& file, const LoadOptions& options = {});
/// The same from named tensors, such as another model's `state()`.
LoadResult load_state(Module& model, const NamedTensors& state, const LoadOptions& options = {});

}  // namespace tapegrad::nn
