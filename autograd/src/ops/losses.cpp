#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/print.hpp>

#include "ops/combine_terms.hpp"
#include "ops/pointwise.hpp"
#include "ops/promote.hpp"
#include "ops/reduced_axes.hpp"
#include "ops/value_range.hpp"

// The losses that compare an input with a target of its shape, element by element.
namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::Ternary;
using Keeps = Pointwise::Keeps;

// `g` where the error is within delta, else 0.
Tensor where_quadratic(const At& at) { return where(abs(at.a - at.b) < at.c, at.g, 0); }

constexpr Pointwise huber_derivative{"huber_backward",
                                     Ternary::huber_derivative,
                                     Keeps::a | Keeps::b | Keeps::c,
                                     {[](const At& at) { return where_quadratic(at); },
                                      [](const At& at) { return -where_quadratic(at); }}};
constexpr Pointwise huber{
    "huber_loss",
    Ternary::huber,
    Keeps::a | Keeps::b | Keeps::c,
    {[](const At& at) { return times(at.g, huber_derivative(at.a, at.b, at.c)); },
     [](const At& at) { return times(at.g, huber_derivative(at.b, at.a, at.c)); }}};
constexpr Pointwise logistic_loss{"binary_cross_entropy_with_logits",
                                  Binary::logistic_loss,
                                  Keeps::a | Keeps::b,
                                  {[](const At& at) { return times(at.g, sigmoid(at.a) - at.b); },
                                   [](const At& at) { return times(at.g, -at.a); }}};

// PyTorch's bound on the divisor keeps the gradient finite at probabilities of 0 and 1.
constexpr auto log_loss_backward = [](auto g, auto q, auto p) {
  return times(g, (q - p) / clamp_min(q * (1 - q), 1e-12F));
};
constexpr Pointwise log_loss{
    "binary_cross_entropy",
    Binary::log_loss,
    Keeps::a | Keeps::b,
    {[](const At& at) { return fuse(log_loss_backward)(at.g, at.a, at.b); },
     [](const At& at) { return times(at.g, log1p(-at.a) - log(at.a)); }}};

void require_matching(std::string_view op, const Tensor& input, const Tensor& target) {
  require_floating(op, input);
  if (input.shape() != target.shape()) {
    fail(op, "input {} and target {} must have one shape; reshape or expand the target",
         input.shape(), target.shape());
  }
}

void require_weights_fit(std::string_view op, const Tensor& weights, const Tensor& input) {
  if (weights.defined() && !broadcasts_to(weights.shape(), input.shape()))
    fail(op, "weights {} do not broadcast to input {}", weights.shape(), input.shape());
}

Tensor error_of(std::string_view op, const Tensor& input, const Tensor& target) {
  require_matching(op, input, target);
  return input - target;
}

}  // namespace

Tensor combine_terms(const Tensor& terms, Reduction reduction) {
  if (reduction == Reduction::none) return terms;
  if (reduction == Reduction::mean) return mean(terms);
  return reduction == Reduction::sum ? sum(terms) : sum(terms) / divisor_of(reduction, terms);
}

Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options) {
  const Tensor error = error_of("mse_loss", input, target);
  if (options.reduction == Reduction::none) return square(error);
  const ReducedAxes over("mse_loss", error, Axes::all(error.dim()), false);
  const auto divisor = static_cast<double>(divisor_of(options.reduction, error));
  const Tensor total = over.reduce(kernels::Reducer::sum_of_squares, error);
  return record("mse_loss", full({}, total.item<double>() / divisor, error.dtype()),
                wrt(error, [=](const Tensor& g) { return times(g * (2 / divisor), error); }));
}

Tensor l1_loss(const Tensor& input, const Tensor& target, LossOptions options) {
  return combine_terms(abs(error_of("l1_loss", input, target)), options.reduction);
}

Tensor huber_loss(const Tensor& input, const Tensor& target, HuberLossOptions options) {
  const double delta = options.delta;
  if (!(delta > 0)) fail("huber_loss", "delta must be positive, not {}", delta);
  require_matching("huber_loss", input, target);
  const auto [a, b] = promote(input, target);
  return combine_terms(huber(a, b, full({}, delta, a.dtype())), options.reduction);
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1LossOptions options) {
  const auto [reduction, beta] = options;
  if (!(beta >= 0)) fail("smooth_l1_loss", "beta must not be negative, but is {}", beta);
  require_matching("smooth_l1_loss", input, target);
  if (beta == 0) return l1_loss(input, target, {reduction});
  const Tensor loss = huber_loss(input, target, {reduction, beta});
  return beta == 1 ? loss : loss / beta;
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const WeightedLossOptions& options) {
  constexpr std::string_view op = "binary_cross_entropy";
  require_matching(op, input, target);
  require_weights_fit(op, options.weight, input);
  const auto [q, p] = promote(input, target);
  require_range(op,
                "inputs must be between 0 and 1 (binary_cross_entropy_with_logits takes logits)", q,
                is_probability);
  require_range(op, "targets must be between 0 and 1", p, is_probability);
  const Tensor terms = log_loss(q, p);
  return combine_terms(options.weight.defined() ? terms * options.weight : terms,
                       options.reduction);
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                        const BinaryCrossEntropyOptions& options) {
  constexpr std::string_view op = "binary_cross_entropy_with_logits";
  require_matching(op, logits, target);
  require_weights_fit(op, options.weight, logits);
  require_weights_fit(op, options.pos_weight, logits);
  const auto [x, p] = promote(logits, target);
  Tensor terms = logistic_loss(x, p);
  if (options.pos_weight.defined()) terms += (options.pos_weight - 1) * p * softplus(-x);
  if (options.weight.defined()) terms *= options.weight;
  return combine_terms(terms, options.reduction);
}

Tensor kl_div(const Tensor& input, const Tensor& target, KlDivOptions options) {
  require_matching("kl_div", input, target);
  if (options.log_target) return combine_terms(exp(target) * (target - input), options.reduction);
  // An outcome that never happens adds nothing, whatever the input says of it.
  const Tensor never = target == 0;
  const Tensor log_ratio = where(never, 0, log(where(never, 1, target)) - input);
  return combine_terms(target * log_ratio, options.reduction);
}

}  // namespace tapegrad
