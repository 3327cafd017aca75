#pragma once

#include <tapegrad/tensor/safetensors.hpp>

namespace tapegrad::optim {

/// Hands out the tensors of a file under one prefix, and collects what is wrong with them, so
/// that a caller can read everything before it changes anything.
class SavedState {
 public:
  /// Throws from `op` if the file has nothing under `prefix`.
  SavedState(std::string_view op, const TensorFile& file, std::string_view prefix);

  bool contains(const std::string& name) const { return unread_.contains(name); }
  /// A copy of that tensor as `dtype`; zeros, and a complaint, if it is absent or does not fit.
  Tensor take(const std::string& name, const Shape& shape, DType dtype);
  /// A whole number that is not negative.
  int64_t take_count(const std::string& name);
  /// A finite number that is not negative.
  double take_factor(const std::string& name);
  /// The tensors named `folder/x`, each under its x, as they are in the file.
  NamedTensors take_folder(const std::string& folder);

  void complain(const std::string& name, std::string_view fault);
  /// Throws a list of the complaints, and of the tensors that nobody took.
  void finish();

 private:
  std::string_view op_;
  std::string prefix_;
  std::map<std::string, Tensor> unread_;
  std::vector<std::string> complaints_;
};

}  // namespace tapegrad::optim
