#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/optim/clip.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/squares.hpp>

#include "checks.hpp"

namespace tapegrad::optim {
namespace {

using kernels::Binary;

// In double, which holds the norm of any finite f32 gradient.
double norm_of(const Tensor& x) {
  const auto [squares, scale] = kernels::sum_of_squares(x, Axes::all(x.dim()), false);
  return std::sqrt(squares.item<double>()) * (scale.unit.defined() ? scale.unit.item<double>() : 1);
}

// A parameter that is listed twice is chosen once.
Gradients chosen(const Gradients& gradients, const NamedTensors& parameters) {
  Gradients some;
  for (const NamedTensor& parameter : parameters) {
    if (const Tensor* gradient = gradients.find(parameter.tensor))
      some.set(parameter.tensor, *gradient);
  }
  return some;
}

void replace(Gradients& gradients, const Gradients& some) {
  for (const auto& [source, gradient] : some) gradients.set(source, gradient);
}

}  // namespace

double grad_norm(const Gradients& gradients) {
  const NoGrad no_grad;
  double norm = 0;
  for (const Gradients::Entry& entry : gradients) norm = std::hypot(norm, norm_of(entry.gradient));
  return norm;
}

double grad_norm(const Gradients& gradients, const NamedTensors& parameters) {
  return grad_norm(chosen(gradients, parameters));
}

double clip_grad_norm(Gradients& gradients, double max_norm) {
  constexpr std::string_view op = "clip_grad_norm";
  require_positive(op, "max_norm", max_norm);
  const double norm = grad_norm(gradients);
  if (!std::isfinite(norm)) {
    fail(op, "the gradients' norm is {}. Lower the rate, or test grad_norm() and skip such a batch",
         norm);
  }
  const NoGrad no_grad;
  if (norm > max_norm) gradients *= max_norm / norm;
  return norm;
}

double clip_grad_norm(Gradients& gradients, const NamedTensors& parameters, double max_norm) {
  Gradients some = chosen(gradients, parameters);
  const double norm = clip_grad_norm(some, max_norm);
  replace(gradients, some);
  return norm;
}

void clip_grad_value(Gradients& gradients, double limit) {
  require_positive("clip_grad_value", "limit", limit);
  for (const auto& [source, gradient] : gradients) {
    const Tensor low = full({}, -limit, gradient.dtype()), high = full({}, limit, gradient.dtype());
    gradients.set(
        source, kernels::map(Binary::minimum, kernels::map(Binary::maximum, gradient, low), high));
  }
}

void clip_grad_value(Gradients& gradients, const NamedTensors& parameters, double limit) {
  Gradients some = chosen(gradients, parameters);
  clip_grad_value(some, limit);
  replace(gradients, some);
}

}  // namespace tapegrad::optim
