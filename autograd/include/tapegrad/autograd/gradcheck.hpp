#pragma once

#include <tapegrad/autograd/grad.hpp>

namespace tapegrad {

struct GradcheckOptions {
  double eps = 1e-6;  ///< the step of the central differences
  double atol = 1e-6;
  double rtol = 1e-5;
  int order = 2;  ///< check derivatives up to this one
};

/// Compares the derivatives of `f` at f64 `x` with finite differences, and throws an Error that
/// names the worst element if they differ. Parameters that `f` uses are checked too.
void gradcheck(const TensorFunction& f, const Tensor& x, GradcheckOptions options = {});
/// The same for several inputs; integer and bool ones are passed through.
void gradcheck(const TensorListFunction& f, const std::vector<Tensor>& inputs,
               GradcheckOptions options = {});

}  // namespace tapegrad
