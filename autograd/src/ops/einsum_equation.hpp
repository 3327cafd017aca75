#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <string>

namespace tapegrad {

/// An equation of `einsum`, with one character for each axis. The axes of an ellipsis have digits,
/// which count from its end, so that those that broadcast together share one.
struct Equation {
  /// Throws if `text` is malformed, or does not fit the number and the ranks of the operands.
  Equation(std::string_view text, const std::vector<Tensor>& operands);

  std::vector<std::string> inputs;
  std::string output;
};

inline bool has(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

}  // namespace tapegrad
