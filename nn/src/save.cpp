#include <tapegrad/nn/save.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <fmt/ranges.h>

#include <unordered_map>

namespace tapegrad::nn {
namespace {

// Weights from old versions of PyTorch lack batch norm's count. As there, the model keeps its own.
bool is_optional(std::string_view name) {
  return name.substr(name.rfind('.') + 1) == "num_batches_tracked";
}

// The value that a file holds for `name` under another name, as it does for a tied tensor.
const Tensor* find_alias(const TensorFile& file, const std::string& name) {
  const auto alias = file.metadata.find(name);
  return alias == file.metadata.end() ? nullptr : file.find(alias->second);
}

void load_checked(const Module& model, const TensorFile& file, std::string_view source) {
  std::map<std::string_view, Tensor> unused;
  for (const auto& [name, value] : file.tensors) unused.emplace(name, value);

  // A tied tensor has several names, and needs a value under one of them.
  const NamedTensors targets = model.state();
  std::unordered_map<const void*, Tensor> values;
  std::vector<std::string> faults;
  for (const auto& [name, target] : targets) {
    const auto entry = unused.extract(name);
    const Tensor* given = entry ? &entry.mapped() : find_alias(file, name);
    if (!given) continue;
    const Tensor& value = values.emplace(target.id(), *given).first->second;
    if (given->shape() != target.shape()) {
      faults.push_back(fmt::format("{} is {}, not {}", name, given->shape(), target.shape()));
    } else if (!kernels::same_bits(value, *given)) {
      faults.push_back(fmt::format("{} differs from the tensor that it is tied to", name));
    }
  }
  for (const auto& [name, target] : targets) {
    if (!values.contains(target.id()) && !is_optional(name) && !file.unsupported.contains(name))
      faults.push_back(fmt::format("{} is missing", name));
  }
  for (const auto& [name, type] : file.unsupported)
    faults.push_back(fmt::format("{} has the unsupported type {}", name, type));
  for (const auto& [name, value] : unused)
    faults.push_back(fmt::format("{} is not in the model", name));
  if (!faults.empty())
    fail("load", "{} does not fit the model: {}", source, fmt::join(faults, "; "));

  for (const auto& [name, target] : targets) {
    if (const auto value = values.extract(target.id())) kernels::copy_into(target, value.mapped());
  }
}

}  // namespace

void save(const Module& model, const std::filesystem::path& path, const Metadata& metadata) {
  // A tied tensor is stored once, and the metadata points its other names to it. That is how
  // safetensors.torch.save_model writes it, and the only way that load_model accepts.
  TensorFile file{.metadata = metadata};
  std::unordered_map<const void*, std::string> stored_names;
  for (const auto& [name, x] : model.state()) {
    const auto [stored, is_new] = stored_names.emplace(x.id(), name);
    if (is_new) {
      file.tensors.push_back({name, x});
    } else {
      file.metadata.emplace(name, stored->second);
    }
  }
  save_safetensors(file, path);
}

void load(Module& model, const std::filesystem::path& path) {
  load_checked(model, load_safetensors(path), path.string());
}

void load_state(Module& model, const NamedTensors& state) {
  load_checked(model, {state}, "the state");
}

}  // namespace tapegrad::nn
