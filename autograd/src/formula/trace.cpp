#include "formula/trace.hpp"

#include <tapegrad/autograd/parameter_owners.hpp>

namespace tapegrad::detail {

FormulaTrace::FormulaTrace() : serial_(next_serial()) { steps_.reserve(32); }

// A placeholder knows its trace and its step as a tracked tensor knows its tape and its node.
Tensor FormulaTrace::placeholder(uint32_t step, const Shape& shape) const {
  Tensor result = Tensor::placeholder(shape, steps_[step].dtype);
  result.identity().tape = serial_;
  result.identity().node = step;
  return result;
}

void FormulaTrace::check_own(const Tensor& x) const {
  if (x.is_placeholder() && x.identity().tape != serial_)
    fail("fuse", "a tensor from inside an earlier formula has no values; return it from there");
}

uint32_t FormulaTrace::step_of(const Tensor& x) {
  check_own(x);
  if (x.is_placeholder()) return x.identity().node;
  for (const auto& [step, known] : inputs_) {
    if (known.is(x)) return step;
  }
  inputs_.emplace_back(steps_.size(), x);
  steps_.push_back({.dtype = x.dtype()});
  return inputs_.back().first;
}

Tensor FormulaTrace::input(const Tensor& x) {
  static_cast<void>(x.storage());  // throws for a placeholder
  return placeholder(step_of(x), x.shape());
}

Tensor FormulaTrace::add(const Pointwise& op, Inputs operands) {
  Step step{&op, kernels::result_type(op.function, operands),
            static_cast<uint8_t>(operands.size())};
  Shape shape = operands[0]->shape();
  for (size_t i = 0; i < operands.size(); ++i) {
    const Shape& other = operands[i]->shape();
    if (!other.empty() && other != shape) shape = broadcast_shapes(op.name, shape, other);
    step.operands[i] = step_of(*operands[i]);
  }
  steps_.push_back(step);
  return placeholder(steps_.size() - 1, shape);
}

std::pair<Graph, CachedVector<Tensor>> FormulaTrace::extract(
    std::span<const Tensor> outputs) const {
  constexpr uint32_t unused = UINT32_MAX;
  CachedVector<uint32_t> positions(steps_.size(), unused);
  for (const Tensor& output : outputs) positions[output.identity().node] = 0;
  for (size_t i = steps_.size(); i-- > 0;) {
    for (int n = 0; positions[i] != unused && n < steps_[i].arity; ++n)
      positions[steps_[i].operands[n]] = 0;
  }

  Graph graph;
  graph.steps.reserve(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (positions[i] == unused) continue;
    positions[i] = graph.steps.size();
    Step& step = graph.steps.emplace_back(steps_[i]);
    for (int n = 0; n < step.arity; ++n) step.operands[n] = positions[step.operands[n]];
  }
  for (const Tensor& output : outputs) graph.outputs.push_back(positions[output.identity().node]);
  CachedVector<Tensor> inputs;
  inputs.reserve(inputs_.size());
  for (const auto& [step, x] : inputs_) {
    if (positions[step] != unused) inputs.push_back(x);
  }
  return {std::move(graph), std::move(inputs)};
}

Tensor detach_placeholder(const Tensor& x) {
  return with_element_type(x.dtype(), [&]<class T>() {
    static constexpr Pointwise op{"detach", dtype_of<T>()};
    return op(x);
  });
}

}  // namespace tapegrad::detail
