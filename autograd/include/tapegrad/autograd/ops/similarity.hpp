#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// `x` divided by its p-norm along `axis`, or by `eps` where the norm is smaller.
Tensor normalize(const Tensor& x, double p = 2, Axis axis = 1, double eps = 1e-12);

/// The cosine of the angle between the vectors along `axis`, which is dropped. `a` and `b`
/// broadcast together, and a norm below `eps` counts as `eps`.
Tensor cosine_similarity(const Tensor& a, const Tensor& b, Axis axis = 1, double eps = 1e-8);

}  // namespace tapegrad
