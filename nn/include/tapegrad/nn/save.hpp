#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/tensor/safetensors.hpp>

namespace tapegrad::nn {

/// Writes the parameters and buffers as safetensors, under the names of PyTorch's `state_dict`.
/// A tied tensor is stored once, under its first name.
void save(const Module& model, const std::filesystem::path& path, const Metadata& metadata = {});

/// Reads them back in place, converted to the model's dtypes. If a name is missing or extra, or a
/// shape differs, it throws a list of them all and leaves the model as it was.
void load(Module& model, const std::filesystem::path& path);
/// The same from tensors in memory, such as another model's `state()`.
void load_state(Module& model, const NamedTensors& state);

}  // namespace tapegrad::nn
