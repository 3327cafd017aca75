#pragma once

#include <tapegrad/autograd/gradients.hpp>
#include <tapegrad/autograd/parameter_owners.hpp>

#include <set>
#include <unordered_set>

namespace tapegrad::optim {

/// Tells parameters that an optimizer holds them, for as long as it lives.
class Holdings {
 public:
  Holdings() = default;
  Holdings(const Holdings&) = delete;
  Holdings& operator=(const Holdings&) = delete;
  ~Holdings();

  void add(const Tensor& parameter);
  /// Throws from `op` if a parameter with a gradient was meant to be trained with these, but no
  /// optimizer holds it.
  void check_left_out(std::string_view op, const Gradients& gradients);

 private:
  std::vector<std::shared_ptr<detail::ParameterOwners>> held_;
  std::set<std::shared_ptr<const detail::Listing>> listings_;
  std::unordered_set<uint64_t> left_out_on_purpose_;  // serials
};

}  // namespace tapegrad::optim
