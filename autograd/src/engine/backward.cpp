#include "engine/backward.hpp"

#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/lineage.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/observers.hpp"
#include "engine/open_tapes.hpp"
#include "engine/running_rule.hpp"

namespace tapegrad::detail {
namespace {

// Undoes the broadcasting and promotion that `op` applied to an input.
void fit_to_input(Tensor& gradient, const Node& op, uint32_t position, const Node& input) {
  if (gradient.shape() != input.shape) {
    if (!broadcasts_to(input.shape, gradient.shape())) {
      fail(op.op, "its rule gave a gradient {} for input {} of shape {}", gradient.shape(),
           position, input.shape);
    }
    gradient = sum_to_size(gradient, input.shape);
  }
  if (gradient.dtype() != input.dtype) gradient = to(gradient, input.dtype);
}

// `gradient`, which a rule of `op` computed from the memory of `sources`. It is right, but a tape
// that differentiates it again must fail.
Tensor without_higher_derivative(const std::string& op, const Tensor& gradient,
                                 std::vector<Tensor> sources) {
  sources.push_back(gradient);
  return record(op + "_backward", gradient, sources, [op](const Backward&) -> std::vector<Tensor> {
    fail(op,
         "its rule reads the memory of a tracked tensor, so it cannot be differentiated again. "
         "Write the rule with ops, or make its result an op of its own with record()");
  });
}

// `gradient`, made to depend on `source` with slope zero, so that outer tapes find a second
// derivative even where the first is constant.
Tensor tied_to(const Tensor& source, Tensor gradient) {
  if (!is_tracked(source)) return gradient;
  return record("gradient", gradient, wrt(gradient, std::identity()),
                wrt(source, [](const Tensor& g) { return zeros_like(g); }));
}

// The user may write into a gradient, which must then change nothing else.
Tensor unshared(Tensor gradient) {
  const auto bytes = static_cast<size_t>(gradient.numel() * size_of(gradient.dtype()));
  const bool is_whole = gradient.is_only_owner() && gradient.storage().size() == bytes;
  return is_whole ? std::move(gradient) : clone(gradient);
}

class BackwardWalk {
 public:
  explicit BackwardWalk(Recording& recording)
      : recording_(recording), gradients_(recording.nodes.size()) {}

  void add(uint32_t node, Tensor&& share) {
    Tensor& total = gradients_[node];
    if (total.defined()) share = total + share;
    total = std::move(share);
  }

  // The reported gradients, newest node first.
  std::vector<Gradients::Entry> run() {
    tick_write_clock();  // so that what the rules make, and fill in place, is newer than any op
    std::vector<Gradients::Entry> reported;
    for (size_t end = gradients_.size(); end > 0;) {
      const size_t first = end - 1 - recording_.nodes[end - 1].output_position;
      const std::span gradients(&gradients_[first], end - first);
      if (recording_.nodes[first].rules && std::ranges::any_of(gradients, &Tensor::defined))
        pass_to_inputs(first, gradients);
      while (end > first) {
        Node& node = recording_.nodes[--end];
        Tensor gradient = std::move(gradients_[end]);
        if (node.is_reported && gradient.defined())
          reported.push_back({node.tensor, std::move(gradient)});
        if (!recording_.options.persistent) {
          node.rules.reset();
          node.circumstances.reset();
          node.tensor = {};
        }
      }
    }
    return reported;
  }

 private:
  void pass_to_inputs(size_t first, std::span<const Tensor> gradients) {
    const Node& node = recording_.nodes[first];
    std::span<const Tensor> outputs(&node.tensor, 1);
    std::vector<Tensor> all_gradients, all_outputs;
    if (gradients.size() > 1) {
      for (size_t i = 0; i < gradients.size(); ++i) {
        const Node& output = recording_.nodes[first + i];
        all_outputs.push_back(output.tensor);
        all_gradients.push_back(gradients[i].defined() || !is_floating(output.dtype)
                                    ? gradients[i]
                                    : kernels::expand(zeros({}, output.dtype), output.shape));
      }
      gradients = all_gradients;
      outputs = all_outputs;
    }

    if (node.input_count > found_.size()) {
      found_.resize(node.input_count);
      wanted_ = std::make_unique<bool[]>(node.input_count);
    }
    const std::span found(found_.data(), node.input_count);
    const std::span wanted(wanted_.get(), node.input_count);
    for (uint32_t i = 0; i < node.input_count; ++i)
      wanted[i] = recording_.input_of(node, i).is_tracked();

    const bool is_observed = context.observers != nullptr;
    if (is_observed) Observers::before_backward(node.op);
    try {
      apply_rules(node, {gradients[0], outputs[0], wanted, gradients, outputs}, found);
    } catch (...) {
      Observers::after_backward(node.op, {});
      throw;
    }
    if (is_observed) Observers::after_backward(node.op, found);

    for (uint32_t i = 0; i < node.input_count; ++i) {
      if (wanted[i]) add(recording_.input_of(node, i).from, std::move(found[i]));
    }
  }

  void apply_rules(const Node& node, const Backward& backward, std::span<Tensor> found) {
    RunningRule rule(recording_, node);
    node.rules->apply(backward, found);
    const std::vector<Tensor> raw_reads = rule.take_raw_reads();
    for (uint32_t i = 0; i < node.input_count; ++i) {
      Tensor& given = found[i];
      if (!backward.wanted[i]) {
        given = {};
        continue;
      }
      if (!given.defined()) fail(node.op, "its rule gave no gradient for input {}", i);
      // A rule may pass on a saved tensor without reading it.
      if (given.written_at() != 0 || given.storage().is_exposed()) rule.check_unchanged(given);
      if (!raw_reads.empty()) given = without_higher_derivative(node.op, given, raw_reads);
      fit_to_input(given, node, i, recording_.nodes[recording_.input_of(node, i).from]);
    }
  }

  Recording& recording_;
  std::vector<Tensor, CachingAllocator<Tensor>> gradients_;  // by node
  // For the inputs of the current node.
  std::vector<Tensor> found_;
  std::unique_ptr<bool[]> wanted_;
};

// The node of `output`, if it has one.
Edge root_of(Recording& recording, const Tensor& output, const Tensor& weights) {
  if (weights.shape() != output.shape()) {
    fail("gradients", "weights {} do not match the output {}", weights.shape(), output.shape());
  }
  const Edge root = recording.connect(output);
  if (root.from == Edge::stray) {
    fail("gradients",
         "the result was computed outside this tape, such as on another thread, so its gradient "
         "would be lost");
  }
  if (root.is_tracked() && recording.is_overwritten(root.from, output)) {
    fail("gradients",
         "the loss was changed in place after {} made it, so the gradient would be wrong",
         recording.nodes[root.from].op);
  }
  return root;
}

}  // namespace

Gradients backward(Recording& recording, std::span<const Tensor> outputs,
                   std::span<const Tensor> weights) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (weights[i].defined()) root_of(recording, outputs[i], weights[i]);
  }
  if (!recording.options.persistent) close_tape(recording);

  BackwardWalk walk(recording);
  Lineage lineage;
  // A tape that tracks the roots sees how the gradients are made. For other tapes they are marked
  // below, whichever kernel made them.
  bool marks = context.no_grad_scopes == 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Edge root = weights[i].defined() ? recording.connect(outputs[i]) : Edge{Edge::constant};
    if (!root.is_tracked()) continue;
    lineage.add(outputs[i]);
    lineage.add(weights[i]);
    marks = marks && !is_tracked(outputs[i]) && !is_tracked(weights[i]);
    // Rules would take a seed that was filled in place for a changed input.
    walk.add(root.from,
             to(weights[i].written_at() == 0 ? weights[i] : clone(weights[i]), outputs[i].dtype()));
  }

  std::vector<Gradients::Entry> reported = walk.run();
  Gradients result;
  for (size_t i = reported.size(); i-- > 0;) {
    Tensor gradient = unshared(std::move(reported[i].gradient));
    if (marks) lineage.mark(gradient);
    result.set(reported[i].source, tied_to(reported[i].source, std::move(gradient)));
  }
  return result;
}

Tensor gradient_or_zeros(const Gradients& gradients, const Tensor& source) {
  const Tensor* gradient = gradients.find(source);
  return gradient != nullptr ? *gradient : tied_to(source, zeros_like(source));
}

Tensor unit_weight(const Tensor& loss) {
  if (loss.numel() != 1) {
    fail("gradients", "the loss has shape {}, but must be one number; take its sum() or mean()",
         loss.shape());
  }
  return ones_like(loss);
}

}  // namespace tapegrad::detail
