#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/tensor/safetensors.hpp>

#include <functional>

namespace tapegrad {

/// A name, and a reference to what is saved under it: a model, a tensor, or anything with
/// `export_state` and `import_state`, such as an optimizer or a WeightAverage.
struct SavedPart {
  template <class Part>
  SavedPart(std::string name, Part& part)
      : name(std::move(name)),
        write([&part](const std::string& prefix) { return exported(part, prefix); }) {
    if constexpr (!std::is_const_v<Part> || std::is_same_v<Part, const Tensor>)
      read = [&part](const TensorFile& file, const std::string& prefix) {
        restore(part, file, prefix);
      };
  }

  std::string name;
  std::function<TensorFile(const std::string& prefix)> write;
  std::function<void(const TensorFile&, const std::string& prefix)> read;  ///< empty if const

 private:
  static TensorFile exported(const nn::Module& model, const std::string& prefix);
  static TensorFile exported(const Tensor& x, const std::string& prefix);
  static auto exported(const auto& part, const std::string& prefix)
      -> decltype(part.export_state(prefix)) {
    return part.export_state(prefix);
  }

  static void restore(nn::Module& model, const TensorFile& file, const std::string& prefix);
  static void restore(const Tensor& x, const TensorFile& file, const std::string& prefix);
  static auto restore(auto& part, const TensorFile& file, const std::string& prefix)
      -> decltype(part.import_state(file, prefix)) {
    return part.import_state(file, prefix);
  }
};

/// Writes all the parts into one file, atomically, so that they are always of the same moment.
void save_all(const std::vector<SavedPart>& parts, const std::filesystem::path& path,
              const Metadata& metadata = {});

/// Reads some or all of them back in place, and returns the file's metadata. If one does not fit,
/// it throws and leaves them all as they were.
Metadata load_all(const std::vector<SavedPart>& parts, const std::filesystem::path& path);

}  // namespace tapegrad
