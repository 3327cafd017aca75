#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/record.hpp>

#include "formula/trace.hpp"

namespace tapegrad::detail {
namespace {

// Numbers take the floating-point dtype of the tensors.
CachedVector<Tensor> as_tensors(std::span<const Operand> arguments) {
  DType numbers = DType::f32;
  for (const Operand& x : arguments) numbers = promote_types(numbers, x.dtype());
  CachedVector<Tensor> tensors;
  tensors.reserve(arguments.size());
  for (const Operand& x : arguments) tensors.push_back(x.as(x.is_number() ? numbers : x.dtype()));
  return tensors;
}

// Gives values to the placeholders among `results`: in one pass for each shape that they have.
void compute(const FormulaTrace& trace, std::span<Tensor> results) {
  for (size_t first = 0; first < results.size(); ++first) {
    if (!results[first].is_placeholder()) continue;
    const Shape shape = results[first].shape();
    const auto is_due = [&](const Tensor& x) { return x.is_placeholder() && x.shape() == shape; };
    CachedVector<Tensor> outputs;
    std::ranges::copy_if(results, std::back_inserter(outputs), is_due);
    const auto [graph, inputs] = trace.extract(outputs);
    std::ranges::fill(outputs, Tensor());
    Program::cached(graph)->apply(shape, inputs, outputs);
    auto next = outputs.begin();
    for (Tensor& result : results) {
      if (is_due(result)) result = std::move(*next++);
    }
  }
}

// Writes `results` over `targets` as they are computed, if nothing but memory would notice.
bool compute_in_place(const FormulaTrace& trace, std::span<const Tensor> results,
                      std::span<const Tensor> targets) {
  if (is_recording() || context.observers != nullptr || context.recomputing_since != 0)
    return false;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].is_placeholder() || results[i].dtype() != targets[i].dtype() ||
        results[i].shape() != targets[0].shape() || targets[i].shape() != targets[0].shape()) {
      return false;
    }
  }
  const auto [graph, inputs] = trace.extract(results);
  return Program::cached(graph)->kernel().run_in_place(inputs, targets);
}

}  // namespace

void call_formula(FormulaBody body, const void* function, std::span<const Operand> arguments,
                  std::span<Tensor> results, bool in_place) {
  const CachedVector<Tensor> given = as_tensors(arguments);
  if (in_place) {
    if (results.size() > arguments.size() ||
        std::ranges::any_of(arguments.first(results.size()), &Operand::is_number)) {
      fail("fuse", "in_place writes {} results, so its first {} arguments must be tensors",
           results.size(), results.size());
    }
  } else if (context.formula != nullptr) {
    return body(function, given, results);  // it becomes a part of the formula that calls it
  }

  FormulaTrace trace;
  CachedVector<Tensor> placeholders = given;
  // Numbers keep their values, so that arithmetic among them is done once, not for each element.
  for (size_t i = 0; i < given.size(); ++i) {
    if (!arguments[i].is_number()) placeholders[i] = trace.input(given[i]);
  }
  body(function, placeholders, results);
  for (const Tensor& result : results) trace.check_own(result);

  const std::span targets(given.data(), in_place ? results.size() : 0);
  if (in_place && compute_in_place(trace, results, targets)) return;
  compute(trace, results);
  for (size_t i = 0; i < targets.size(); ++i) assign(targets[i], results[i]);
}

}  // namespace tapegrad::detail
