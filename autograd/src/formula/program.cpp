#include "formula/program.hpp"

#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/lifetime.hpp>

#include "formula/trace.hpp"

namespace tapegrad::detail {
namespace {

kernels::Program compile(const Graph& graph) {
  std::vector<kernels::Instruction> instructions;
  instructions.reserve(graph.steps.size());
  for (const Step& step : graph.steps) {
    instructions.push_back({step.op != nullptr ? step.op->function : step.dtype, step.dtype,
                            step.arity, step.operands});
  }
  return {instructions, graph.outputs};
}

bool passes_gradient(const Graph& graph, const Step& step, int operand) {
  return step.op->rules[operand] != nullptr && is_floating(step.dtype) &&
         is_floating(graph.steps[step.operands[operand]].dtype);
}

// For each input, whether a gradient can flow to it from an output.
std::vector<bool> inputs_with_gradients(const Graph& graph) {
  std::vector<bool> reached(graph.steps.size()), result;
  for (const uint32_t output : graph.outputs) reached[output] = true;
  for (size_t i = graph.steps.size(); i-- > 0;) {
    const Step& step = graph.steps[i];
    if (step.op == nullptr) result.insert(result.begin(), reached[i] && is_floating(step.dtype));
    for (int n = 0; n < step.arity; ++n) {
      if (reached[i] && passes_gradient(graph, step, n)) reached[step.operands[n]] = true;
    }
  }
  return result;
}

// The gradients of a formula are a formula again, over the same elements.
class ProgramRules final : public OpRules {
 public:
  ProgramRules(std::shared_ptr<const Program> program, const Shape& shape,
               std::span<const Tensor> inputs)
      : program_(std::move(program)), shape_(shape), inputs_(inputs.begin(), inputs.end()) {}

  bool reads_output() const override { return false; }

  void apply(const Backward& backward, std::span<Tensor> gradients) const override {
    const Program::Derivative& derivative = program_->derivative(backward.wanted);
    const size_t first_constant = inputs_.size() + backward.gradients.size();
    CachedVector<Tensor> arguments;
    arguments.reserve(derivative.arguments.size());
    for (const uint32_t i : derivative.arguments) {
      arguments.push_back(i < inputs_.size()   ? inputs_[i]
                          : i < first_constant ? backward.gradients[i - inputs_.size()]
                                               : derivative.constants[i - first_constant]);
    }
    CachedVector<Shape> shapes;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (backward.wanted[i]) shapes.push_back(inputs_[i].shape());
    }
    CachedVector<Tensor> found(shapes.size());
    derivative.program->apply(shape_, arguments, found, shapes);
    for (size_t i = 0, next = 0; i < inputs_.size(); ++i) {
      if (backward.wanted[i]) gradients[i] = std::move(found[next++]);
    }
  }

 private:
  std::shared_ptr<const Program> program_;
  Shape shape_;
  CachedVector<Tensor> inputs_;
};

}  // namespace

Program::Program(Graph graph)
    : graph_(std::move(graph)),
      kernel_(compile(graph_)),
      has_gradient_(inputs_with_gradients(graph_)) {}

std::shared_ptr<const Program> Program::cached(const Graph& graph) {
  using Cache = std::vector<std::shared_ptr<const Program>>;  // the latest used comes first
  constexpr size_t capacity = 64;
  static thread_local constinit Cache* cache = nullptr;
  if (cache == nullptr) {
    at_thread_exit([](void* /*unused*/) { delete std::exchange(cache, nullptr); }, nullptr);
    cache = new Cache;
  }
  auto found =
      std::ranges::find_if(*cache, [&](const auto& known) { return known->graph_ == graph; });
  if (found == cache->end()) {
    if (cache->size() == capacity) cache->pop_back();
    found = cache->insert(cache->end(), std::make_shared<Program>(graph));
  }
  std::rotate(cache->begin(), found, found + 1);
  return cache->front();
}

void Program::apply(const Shape& shape, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                    std::span<const Shape> shapes) const {
  kernel_.run(shape, inputs, outputs, shapes);
  const size_t count = inputs.size();
  CachedVector<const Tensor*> pointers(2 * count);  // all inputs, then the differentiable ones
  for (size_t i = 0; i < count; ++i) {
    pointers[i] = &inputs[i];
    if (has_gradient_[i]) pointers[count + i] = &inputs[i];
  }
  record_call<ProgramRules>(
      {"formula", outputs, std::span(pointers).first(count), std::span(pointers).last(count)},
      [&] { return std::tuple(shared_from_this(), shape, inputs); });
}

const Program::Derivative& Program::derivative(std::span<const bool> wanted) const {
  const std::lock_guard lock(mutex_);
  for (const auto& known : derivatives_) {
    if (std::ranges::equal(known->wanted, wanted)) return *known;
  }
  return *derivatives_.emplace_back(std::make_unique<Derivative>(differentiate(wanted)));
}

// Traces the steps again, and then their rules from the last to the first.
Program::Derivative Program::differentiate(std::span<const bool> wanted) const {
  const NoGrad unrecorded;
  const ScopedValue<OpObserver*> unobserved(context.observers, nullptr);
  const ScopedValue<ReadObserver*> unchecked(context.rule, nullptr);
  FormulaTrace trace;
  std::vector<Tensor> stand_ins;  // for the inputs and the outputs' gradients
  const auto new_input = [&](DType dtype) {
    return trace.input(stand_ins.emplace_back(Tensor::uninitialized({}, dtype)));
  };

  const auto& steps = graph_.steps;
  std::vector<Tensor> values, gradients(steps.size());
  std::vector<bool> is_wanted;  // the value depends on a wanted input
  for (const Step& step : steps) {
    std::array<const Tensor*, 3> operands{};
    bool depends = step.op == nullptr && wanted[stand_ins.size()];
    for (int n = 0; n < step.arity; ++n) {
      operands[n] = &values[step.operands[n]];
      depends = depends || (is_wanted[step.operands[n]] && passes_gradient(graph_, step, n));
    }
    is_wanted.push_back(depends);
    values.push_back(step.op != nullptr ? step.op->apply({operands.data(), step.arity})
                                        : new_input(step.dtype));
  }

  const auto add_gradient = [&](uint32_t step, const Tensor& share) {
    const Tensor converted = to(share, steps[step].dtype);
    gradients[step] = gradients[step].defined() ? gradients[step] + converted : converted;
  };
  for (const uint32_t output : graph_.outputs) add_gradient(output, new_input(steps[output].dtype));
  std::vector<Tensor> results;
  for (size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    if (!is_wanted[i] || !gradients[i].defined()) continue;
    if (step.op == nullptr) {
      const Tensor& found = gradients[i];
      results.insert(results.begin(), found.is_placeholder() ? found : trace.input(found));
    }
    const auto& [a, b, c] = step.operands;
    for (int n = 0; n < step.arity; ++n) {
      if (!is_wanted[step.operands[n]] || !passes_gradient(graph_, step, n)) continue;
      add_gradient(step.operands[n],
                   step.op->rules[n]({gradients[i], values[a], values[b], values[c], values[i]}));
    }
  }

  auto [graph, inputs] = trace.extract(results);
  Derivative result{
      {wanted.begin(), wanted.end()}, std::make_shared<Program>(std::move(graph)), {}, {}};
  for (const Tensor& x : inputs) {
    const auto stand_in = std::ranges::find(stand_ins, x.id(), &Tensor::id);
    const bool is_constant = stand_in == stand_ins.end();
    result.arguments.push_back(stand_in - stand_ins.begin() +
                               (is_constant ? result.constants.size() : 0));
    if (is_constant) result.constants.push_back(x);
  }
  return result;
}

}  // namespace tapegrad::detail
