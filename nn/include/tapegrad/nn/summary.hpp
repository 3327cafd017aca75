#pragma once

#include <tapegrad/nn/module.hpp>

#include <iosfwd>

namespace tapegrad::nn {

/// A table of every module with its type, its tensors' shapes and its number of parameters, and
/// then the totals. A tied parameter counts once.
std::string summary(const Module& model);

std::ostream& operator<<(std::ostream& out, const Module& model);

}  // namespace tapegrad::nn
