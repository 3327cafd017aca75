#pragma once

#include <tapegrad/autograd/grad.hpp>

namespace tapegrad {

/// `block(x)`, without keeping what the block computes on the way: the backward pass runs it
/// again. Gradients, dropout masks and running statistics are those of the plain call. What the
/// block refers to must live until `gradients()`; if it then gives another result, that throws.
Tensor checkpoint(const TensorFunction& block, const Tensor& x);
/// The same for several inputs and outputs.
std::vector<Tensor> checkpoint(const MultiOutputFunction& block, const std::vector<Tensor>& inputs);

/// Whether a checkpointed block is running for the second time. `assign` then leaves the tensors
/// from outside the block as they are; skip any other side effect yourself.
bool is_recomputing();

}  // namespace tapegrad
