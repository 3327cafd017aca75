#include <tapegrad/nn/save.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <fmt/ranges.h>

#include <cstring>
#include <unordered_map>

namespace tapegrad::nn {
namespace {

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.is(b) || (a.dtype() == b.dtype() && a.shape() == b.shape() &&
                     std::memcmp(kernels::contiguous(a).address(), kernels::contiguous(b).address(),
                                 a.numel() * size_of(a.dtype())) == 0);
}

void load_checked(const Module& model, const NamedTensors& state, std::string_view source) {
  std::map<std::string_view, Tensor> unused;
  for (const auto& [name, value] : state) unused.emplace(name, value);

  // A tied tensor has several names, and needs a value under one of them.
  const NamedTensors targets = model.state();
  std::unordered_map<const void*, Tensor> values;
  std::vector<std::string> faults;
  for (const auto& [name, target] : targets) {
    const auto given = unused.extract(name);
    if (!given) continue;
    const Tensor& value = values.emplace(target.id(), given.mapped()).first->second;
    if (given.mapped().shape() != target.shape()) {
      faults.push_back(
          fmt::format("{} is {}, not {}", name, given.mapped().shape(), target.shape()));
    } else if (!same_bits(value, given.mapped())) {
      faults.push_back(fmt::format("{} differs from the tensor that it is tied to", name));
    }
  }
  for (const auto& [name, target] : targets) {
    if (!values.contains(target.id())) faults.push_back(fmt::format("{} is missing", name));
  }
  for (const auto& [name, value] : unused)
    faults.push_back(fmt::format("{} is not in the model", name));
  if (!faults.empty())
    fail("load", "{} does not fit the model: {}", source, fmt::join(faults, "; "));

  for (const auto& [name, target] : targets) kernels::copy_into(target, values[target.id()]);
}

}  // namespace

void save(const Module& model, const std::filesystem::path& path, const Metadata& metadata) {
  save_safetensors({model.state(), metadata}, path);
}

void load(Module& model, const std::filesystem::path& path) {
  load_checked(model, load_safetensors(path).tensors, path.string());
}

void load_state(Module& model, const NamedTensors& state) {
  load_checked(model, state, "the state");
}

}  // namespace tapegrad::nn
