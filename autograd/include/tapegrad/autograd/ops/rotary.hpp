#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

struct RotaryOptions {
  double base = 10000;  ///< pair i turns by position · base^(-2i / E)
  /// Pairs feature 2i with 2i + 1, as GPT-J does, rather than i with i + E/2, as Llama does.
  bool interleaved = false;
  Tensor frequencies{};  ///< [E/2], in place of the powers of `base`
};

/// Rotary position embedding: rotates pairs of the features of `x` [..., L, E] by angles that grow
/// with the position. `positions` is [L], or has an axis for each of those of `x` but the last.
Tensor rotary_embedding(const Tensor& x, const Tensor& positions,
                        const RotaryOptions& options = {});

}  // namespace tapegrad
