#pragma once

#include <tapegrad/tensor/safetensors.hpp>

namespace tapegrad {

/// Reads named tensors in any of the forms in which models are published: a safetensors or .npz
/// file, the `.json` index of sharded safetensors, or a folder that holds `model.safetensors` or
/// `model.safetensors.index.json`.
TensorFile load_weights(const std::filesystem::path& path);
/// The same for the bytes of one safetensors or .npz file; errors call them `name`.
TensorFile parse_weights(std::string_view bytes, std::string_view name);

}  // namespace tapegrad
