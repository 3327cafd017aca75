#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/optim/accumulator.hpp>

#include <utility>

#include "checks.hpp"

namespace tapegrad::optim {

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
  return std::move(full.sum_) / full.total_weight_;
}

}  // namespace tapegrad::optim
