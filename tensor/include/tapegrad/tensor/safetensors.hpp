#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <filesystem>
#include <map>

namespace tapegrad {

using Metadata = std::map<std::string, std::string>;

/// What a safetensors file holds.
struct TensorFile {
  NamedTensors tensors{};
  Metadata metadata{};
  /// The type, by name, of each tensor that no dtype holds, such as a complex one.
  std::map<std::string, std::string> unsupported{};

  /// Null if no tensor has that name. Throws if it is an unsupported one.
  const Tensor* find(std::string_view name) const;
};

/// Writes atomically and durably, with a format version and a checksum among the metadata.
void save_safetensors(const TensorFile& contents, const std::filesystem::path& path);

/// Reads a file from any program. Floats of 8 and 16 bits become f32, and integer types but U8
/// become i64. A file of ours that has been damaged is refused.
TensorFile load_safetensors(const std::filesystem::path& path);
/// The same for bytes in memory; errors call them `name`.
TensorFile parse_safetensors(std::string_view bytes, std::string_view name);

}  // namespace tapegrad
