#pragma once

#include <tapegrad/autograd/gradients.hpp>
#include <tapegrad/train/ranks.hpp>

namespace tapegrad {

/// The sum over the ranks of each parameter's gradient, absent only where no rank has one. The
/// gradients of watched tensors stay this rank's own. It may overwrite those in `own`.
Gradients sum_gradients(Ranks& ranks, std::span<const Tensor> parameters, const Gradients& own);

}  // namespace tapegrad
