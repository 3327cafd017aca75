#include <tapegrad/nn/save.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <fmt/ranges.h>

#include <unordered_map>
#include <unordered_set>

namespace tapegrad::nn {
namespace {

// Weights from old versions of PyTorch lack batch norm's count. As there, the model keeps its own.
bool is_optional(std::string_view name) {
  return name.substr(name.rfind('.') + 1) == "num_batches_tracked";
}

// The file under the model's names.
struct Stored {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, Tensor> aliases;  // the other names of tied tensors
  std::map<std::string, std::string> unsupported;
};

Stored renamed(const TensorFile& file, const LoadOptions& options) {
  const auto rename = [&](const std::string& name) {
    return options.rename ? options.rename(name) : name;
  };
  Stored stored;
  std::unordered_map<std::string_view, Tensor> by_stored_name;
  for (const auto& [name, value] : file.tensors) {
    by_stored_name.emplace(name, value);
    const std::string new_name = rename(name);
    if (!new_name.empty() && !stored.tensors.emplace(new_name, value).second)
      fail("load", "\"{}\" and another tensor would both be loaded as \"{}\"", name, new_name);
  }
  for (const auto& [alias, name] : file.metadata) {
    if (const auto value = by_stored_name.find(name); value != by_stored_name.end())
      stored.aliases.emplace(rename(alias), value->second);
  }
  for (const auto& [name, type] : file.unsupported) stored.unsupported.emplace(rename(name), type);
  stored.unsupported.erase("");
  return stored;
}

LoadResult load_checked(const Module& model, const TensorFile& file, const LoadOptions& options,
                        std::string_view source) {
  Stored unused = renamed(file, options);
  LoadResult skipped;
  std::vector<std::string> faults;
  bool can_skip_faults = !options.strict;

  // A tied tensor has several names, and needs a value under one of them.
  const NamedTensors targets = model.state();
  std::unordered_map<const void*, Tensor> values;
  std::unordered_set<const void*> mentioned;
  for (const auto& [name, target] : targets) {
    if (const auto type = unused.unsupported.extract(name)) {
      faults.push_back(fmt::format("{} has the unsupported type {}", name, type.mapped()));
      mentioned.insert(target.id());
      can_skip_faults = false;
    }
    const auto entry =
        (unused.tensors.contains(name) ? unused.tensors : unused.aliases).extract(name);
    if (!entry) continue;
    mentioned.insert(target.id());
    const Tensor& given = entry.mapped();
    if (given.shape() != target.shape()) {
      faults.push_back(fmt::format("{} is {}, not {}", name, given.shape(), target.shape()));
      skipped.mismatched_keys.push_back(name);
    } else if (!kernels::same_bits(values.emplace(target.id(), given).first->second, given)) {
      faults.push_back(fmt::format("{} differs from the tensor that it is tied to", name));
      can_skip_faults = false;
    }
  }
  for (const auto& [name, target] : targets) {
    if (mentioned.contains(target.id()) || is_optional(name)) continue;
    faults.push_back(fmt::format("{} is missing", name));
    skipped.missing_keys.push_back(name);
  }
  for (const auto& [name, value] : unused.tensors) skipped.unexpected_keys.push_back(name);
  for (const auto& [name, type] : unused.unsupported) skipped.unexpected_keys.push_back(name);
  for (const std::string& name : skipped.unexpected_keys)
    faults.push_back(fmt::format("{} is not in the model", name));
  if (!faults.empty() && (!can_skip_faults || values.empty()))
    fail("load", "{} does not fit the model: {}", source, fmt::join(faults, "; "));

  for (const auto& [name, target] : targets) {
    if (const auto value = values.extract(target.id())) kernels::copy_into(target, value.mapped());
  }
  return skipped;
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

LoadResult load(Module& model, const std::filesystem::path& path, const LoadOptions& options) {
  return load_checked(model, load_weights(path), options, path.string());
}

LoadResult load(Module& model, const TensorFile& file, const LoadOptions& options) {
  return load_checked(model, file, options, "the file");
}

LoadResult load_state(Module& model, const NamedTensors& state, const LoadOptions& options) {
  return load_checked(model, {state}, options, "the state");
}

}  // namespace tapegrad::nn
