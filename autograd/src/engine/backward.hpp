#pragma once

#include "engine/recording.hpp"

namespace tapegrad::detail {

/// The gradients of the sum of each output times its weights, by the sources of `recording`. An
/// output that does not depend on them adds nothing. It closes a tape that is not persistent.
Gradients backward(Recording& recording, std::span<const Tensor> outputs,
                   std::span<const Tensor> weights);

/// The gradient of `source`, or zeros if it has none.
Tensor gradient_or_zeros(const Gradients& gradients, const Tensor& source);

/// Ones, as the weights of a `loss`. Throws unless it has one element.
Tensor unit_weight(const Tensor& loss);

}  // namespace tapegrad::detail
