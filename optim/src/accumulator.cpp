#include <tapegrad/autograd/ops/weighted_means.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/optim/accumulator.hpp>

#include <utility>

#include "checks.hpp"

namespace tapegrad::optim {

double Accumulator::add_batch(Integer samples, const std::function<Tensor()>& loss) {
  require_at_least("Accumulator", "samples", samples, 1);
  const auto size = static_cast<double>(int64_t{samples});
  const NoGrad hidden_from_outer_tapes;
  Tape tape({.persistent = true});
  Tensor value;
  const std::vector<WeightedMean> means = collect_weighted_means([&] { value = loss(); });

  const NoGrad no_grad;
  Gradients rest = tape.gradients(value);
  // Read now, since the backward passes below overwrite them.
  std::vector<double> factors;
  for (const WeightedMean& mean : means) factors.push_back(mean.derivative ? *mean.derivative : 0);
  terms_.resize(std::max(terms_.size(), means.size()));
  for (size_t i = 0; i < means.size(); ++i) {
    if (factors[i] == 0) continue;
    Gradients part;
    if (value.is(means[i].value)) {
      part = std::exchange(rest, {});
    } else {
      part = tape.gradients(means[i].value) * factors[i];
      rest += part * -1;
    }
    terms_[i].sum += part * means[i].weight;
    terms_[i].weight += means[i].weight;
    terms_[i].samples += size;
  }
  add(rest, size);
  return value.item<double>();
}

void Accumulator::add(const Gradients& gradients, double weight) {
  require_positive("Accumulator", "weight", weight);
  const NoGrad no_grad;
  sum_ += weight == 1 ? gradients : gradients * weight;
  total_weight_ += weight;
  ++count_;
}

Gradients Accumulator::take() {
  if (count_ == 0) fail("Accumulator", "there is nothing to take: call add() first");
  const NoGrad no_grad;
  Accumulator full = std::exchange(*this, {});
  for (const Term& term : full.terms_) {
    full.sum_ += term.sum * (term.weight == 0 ? 0 : term.samples / term.weight);
  }
  return std::move(full.sum_) / full.total_weight_;
}

}  // namespace tapegrad::optim
