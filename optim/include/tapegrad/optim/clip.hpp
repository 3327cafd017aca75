#pragma once

#include <tapegrad/autograd/gradients.hpp>

// Each function covers all the gradients, or those of `parameters` alone. Clipping replaces
// gradients rather than writing into them, and records nothing.
namespace tapegrad::optim {

/// The Euclidean norm of the gradients, taken as one vector.
double grad_norm(const Gradients& gradients);
double grad_norm(const Gradients& gradients, const NamedTensors& parameters);

/// Scales the gradients down together so that their norm is at most `max_norm`, and returns the
/// norm that they had. Throws if that is not finite.
double clip_grad_norm(Gradients& gradients, double max_norm);
double clip_grad_norm(Gradients& gradients, const NamedTensors& parameters, double max_norm);

/// Brings each element into [-limit, limit]. NaN stays NaN.
void clip_grad_value(Gradients& gradients, double limit);
void clip_grad_value(Gradients& gradients, const NamedTensors& parameters, double limit);

}  // namespace tapegrad::optim
