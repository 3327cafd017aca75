#include <tapegrad/nn/save.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/train/save_all.hpp>

#include <set>

namespace tapegrad {
namespace {

void require_distinct_names(std::string_view op, const std::vector<SavedPart>& parts) {
  std::set<std::string_view> names;
  for (const SavedPart& part : parts) {
    if (part.name.empty() || part.name.find('/') != std::string::npos ||
        !names.insert(part.name).second) {
      fail(op, "each part needs a name of its own, without a slash; {:?} is not one", part.name);
    }
  }
}

TensorFile state_of(const std::vector<SavedPart>& parts) {
  TensorFile all;
  for (const SavedPart& part : parts) {
    TensorFile own = part.write(part.name);
    std::ranges::move(own.tensors, std::back_inserter(all.tensors));
    all.metadata.merge(own.metadata);
  }
  return all;
}

}  // namespace

TensorFile SavedPart::exported(const nn::Module& model, const std::string& prefix) {
  TensorFile file{model.state()};
  for (NamedTensor& named : file.tensors) named.name = prefix + '/' + named.name;
  return file;
}

TensorFile SavedPart::exported(const Tensor& x, const std::string& prefix) {
  return {{{prefix, x}}};
}

void SavedPart::restore(nn::Module& model, const TensorFile& file, const std::string& prefix) {
  nn::load(model, file, {.rename = [start = prefix + '/'](const std::string& name) {
             return name.starts_with(start) ? name.substr(start.size()) : "";
           }});
}

void SavedPart::restore(const Tensor& x, const TensorFile& file, const std::string& prefix) {
  const Tensor* saved = file.find(prefix);
  if (saved == nullptr) fail("load", "the tensor is missing");
  if (saved->shape() != x.shape())
    fail("load", "the tensor is {}, not {}", saved->shape(), x.shape());
  kernels::copy_into(x, *saved);
}

void save_all(const std::vector<SavedPart>& parts, const std::filesystem::path& path,
              const Metadata& metadata) {
  require_distinct_names("save_all", parts);
  TensorFile file = state_of(parts);
  for (const auto& entry : metadata) {
    if (!file.metadata.insert(entry).second)
      fail("save_all", "the metadata key {:?} is taken", entry.first);
  }
  save_safetensors(file, path);
}

Metadata load_all(const std::vector<SavedPart>& parts, const std::filesystem::path& path) {
  require_distinct_names("load_all", parts);
  for (const SavedPart& part : parts) {
    if (!part.read) fail("load_all", "{:?} is const", part.name);
  }
  const TensorFile file = load_safetensors(path);
  TensorFile before = state_of(parts);
  for (NamedTensor& named : before.tensors) named.tensor = kernels::clone(named.tensor);

  for (auto part = parts.begin(); part != parts.end(); ++part) {
    try {
      part->read(file, part->name);
    } catch (const std::exception& error) {
      for (auto done = parts.begin(); done != part; ++done) done->read(before, done->name);
      if (dynamic_cast<const Error*>(&error) == nullptr) throw;
      fail("load_all", "{:?} in {}: {}", part->name, path.string(), error.what());
    }
  }
  return file.metadata;
}

}  // namespace tapegrad
