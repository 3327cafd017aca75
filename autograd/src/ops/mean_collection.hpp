#pragma once

#include <tapegrad/autograd/ops/weighted_means.hpp>

namespace tapegrad::detail {

/// What `context.means` points to during `collect_weighted_means`.
struct MeanCollection {
  std::span<const double> replacements;
  std::vector<WeightedMean> means{};
};

}  // namespace tapegrad::detail
