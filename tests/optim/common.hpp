#pragma once

#include <tapegrad/optim.hpp>

#include "support/testing.hpp"

namespace tapegrad::testing {

/// Gradients as a test dictates them, with no tape.
inline Gradients given(std::initializer_list<Gradients::Entry> entries) {
  Gradients gradients;
  for (const Gradients::Entry& entry : entries) gradients.set(entry.source, entry.gradient);
  return gradients;
}

template <class Chosen>
optim::OptimizerFactory factory(const typename Chosen::Options& options = {}) {
  return [options](const NamedTensors& parameters) {
    return std::make_unique<Chosen>(parameters, options);
  };
}

/// One of PyTorch's results, from reference/optimizers.py.
inline Tensor from_pytorch(const std::string& name) {
  static const TensorFile file = load_safetensors(test_file("reference/optimizers.safetensors"));
  const Tensor* found = file.find(name);
  REQUIRE(found != nullptr);
  return *found;
}

}  // namespace tapegrad::testing
