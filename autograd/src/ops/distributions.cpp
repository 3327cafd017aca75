#include <tapegrad/autograd/distributions.hpp>
#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/indexing.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/random.hpp>

#include <cfloat>
#include <cmath>

#include "ops/promote.hpp"
#include "ops/value_range.hpp"

namespace tapegrad {
namespace {

constexpr double log_sqrt_two_pi = 0.9189385332046727;

Shape joined(Shape first, const Shape& second) {
  for (const int64_t size : second) first.push_back(size);
  return first;
}

bool is_positive(double value) { return value > 0; }
bool is_weight(double value) { return value >= 0 && value < HUGE_VAL; }
bool is_finite(double value) { return std::isfinite(value); }

}  // namespace

Tensor bernoulli(const Tensor& p) {
  require_floating("bernoulli", p);
  require_range("bernoulli", "probabilities must be between 0 and 1", p, is_probability);
  return fuse([](auto draw, auto chance) { return to(draw < chance, chance.dtype()); })(
      rand_like(p), p);
}

namespace distributions {

Normal::Normal(const Operand& loc, const Operand& scale) {
  std::tie(loc_, scale_) = promote(loc, scale, DType::f32);
  batch_ = broadcast_shapes("Normal", loc_.shape(), scale_.shape());
  require_range("Normal", "each scale must be positive", scale_, is_positive);
}

Tensor Normal::sample(const Shape& shape) const {
  const NoGrad constant;
  return detach(rsample(shape));
}

Tensor Normal::rsample(const Shape& shape) const {
  const auto formula = fuse([](auto noise, auto loc, auto scale) { return loc + scale * noise; });
  return formula(randn(joined(shape, batch_), loc_.dtype()), loc_, scale_);
}

Tensor Normal::log_prob(const Tensor& value) const {
  broadcast_shapes("Normal::log_prob", value.shape(), batch_);
  const auto formula = fuse([](auto x, auto loc, auto scale, auto log_scale) {
    return -0.5 * square((x - loc) / scale) - log_scale - log_sqrt_two_pi;
  });
  return formula(value, loc_, scale_, log(scale_));
}

Tensor Normal::entropy() const { return log(scale()) + (0.5 + log_sqrt_two_pi); }

Tensor Normal::loc() const { return loc_.shape() == batch_ ? loc_ : expand(loc_, batch_); }
Tensor Normal::scale() const { return scale_.shape() == batch_ ? scale_ : expand(scale_, batch_); }

Categorical::Categorical(const CategoricalOptions& options) {
  constexpr std::string_view op = "Categorical";
  const auto& [probs, logits] = options;
  if (probs.defined() == logits.defined()) fail(op, "set either .probs or .logits");
  const Tensor given = to_floating(probs.defined() ? probs : logits);
  if (given.dim() == 0 || given.size(-1) == 0)
    fail(op, "the last axis must hold at least one class, but the shape is {}", given.shape());
  if (logits.defined()) {
    require_range(op, "the largest logit of each row must be finite", amax(detach(given), -1),
                  is_finite);
    logits_ = log_softmax(given, -1);
    probs_ = exp(logits_);
    return;
  }
  require_range(op, "probs must be finite and not negative (pass logits as {.logits = x})", given,
                is_weight);
  const Tensor totals = sum(given, -1, true);
  require_range(op, "the sum of each row of probs must be positive", totals, is_positive);
  probs_ = given / totals;
  const double eps = given.dtype() == DType::f32 ? double{FLT_EPSILON} : DBL_EPSILON;
  logits_ = log(clamp(probs_, eps, 1 - eps));  // finite, as in PyTorch
}

Shape Categorical::batch() const { return probs_.shape().subrange(0, probs_.dim() - 1); }

Tensor Categorical::sample(const Shape& shape) const {
  const NoGrad constant;
  const Tensor rows = probs_.dim() > 2 ? flatten(probs_, 0, -2) : probs_;
  const Tensor draws = multinomial(detach(rows), shape.numel(), true);
  return reshape(transpose(draws, 0, -1), joined(shape, batch()));
}

Tensor Categorical::log_prob(const Tensor& classes) const {
  constexpr std::string_view op = "Categorical::log_prob";
  if (classes.dtype() != DType::i64)
    fail(op, "classes must be i64, not {}; convert them with to(x, DType::i64)", classes.dtype());
  const Shape shape = broadcast_shapes(op, classes.shape(), batch());
  const Tensor table = expand(logits_, joined(shape, {logits_.size(-1)}));
  return squeeze(gather(table, -1, unsqueeze(expand(classes, shape), -1)), -1);
}

Tensor Categorical::entropy() const {
  const auto terms = fuse([](auto p, auto log_p) { return where(p == 0, 0, -p * log_p); });
  return sum(terms(probs_, logits_), -1);
}

}  // namespace distributions
}  // namespace tapegrad
