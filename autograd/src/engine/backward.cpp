#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/thread_state.hpp"

namespace tapegrad::detail {
namespace {

// Undoes the broadcasting and promotion that `op` applied to an input.
Tensor fit_to_input(Tensor gradient, const Node& op, uint32_t position, const Node& input) {
  if (!gradient.defined()) fail(op.op, "its rule gave no gradient for input {}", position);
  static_cast<void>(gradient.address());  // a rule may pass on a saved tensor without reading it
  if (gradient.shape() != input.shape) {
    if (!broadcasts_to(input.shape, gradient.shape())) {
      fail(op.op, "its rule gave a gradient {} for input {} of shape {}", gradient.shape(),
           position, input.shape);
    }
    gradient = sum_to_size(gradient, input.shape);
  }
  if (gradient.dtype() != input.dtype) return to(gradient, input.dtype);
  return gradient;
}

class BackwardWalk {
 public:
  BackwardWalk(Recording& recording, uint32_t root) : recording_(recording), gradients_(root + 1) {}

  Gradients run(Tensor seed) {
    tick_write_clock();  // so that what the rules make, and fill in place, is newer than any op
    gradients_.back() = std::move(seed);
    std::vector<Gradients::Entry> reported;
    for (size_t index = gradients_.size(); index-- > 0;) {
      Node& node = recording_.nodes[index];
      if (Tensor gradient = std::move(gradients_[index]); gradient.defined()) {
        if (node.rules) pass_to_inputs(node, gradient);
        if (node.reported) reported.push_back({node.tensor, std::move(gradient)});
      }
      if (!recording_.options.persistent) {
        node.rules.reset();
        node.tensor = {};
      }
    }

    Gradients result;
    for (size_t i = reported.size(); i-- > 0;) {
      result.set(reported[i].source, tied_to(reported[i].source, std::move(reported[i].gradient)));
    }
    return result;
  }

 private:
  void pass_to_inputs(const Node& node, const Tensor& gradient) {
    if (node.input_count > found_.size()) {
      found_.resize(node.input_count);
      wanted_ = std::make_unique<bool[]>(node.input_count);
    }
    const std::span found(found_.data(), node.input_count);
    const std::span wanted(wanted_.get(), node.input_count);
    for (uint32_t i = 0; i < node.input_count; ++i)
      wanted[i] = recording_.input_of(node, i) != Recording::untracked;

    thread_.notify([&](OpObserver& observer) { observer.before_backward(node.op); });
    try {
      const UnchangedSince guard(node.time, node.op);
      node.rules->apply({gradient, node.tensor, wanted}, found);
      for (uint32_t i = 0; i < node.input_count; ++i) {
        Tensor given = std::move(found[i]);
        if (wanted[i])
          found[i] = fit_to_input(std::move(given), node, i,
                                  recording_.nodes[recording_.input_of(node, i)]);
      }
    } catch (...) {
      thread_.notify([&](OpObserver& observer) { observer.after_backward(node.op, {}); });
      throw;
    }
    thread_.notify([&](OpObserver& observer) { observer.after_backward(node.op, found); });

    for (uint32_t i = 0; i < node.input_count; ++i) {
      if (!wanted[i]) continue;
      Tensor share = std::move(found[i]);
      Tensor& total = gradients_[recording_.input_of(node, i)];
      total = total.defined() ? total + share : std::move(share);
    }
  }

  ThreadState& thread_ = this_thread();
  Recording& recording_;
  std::vector<Tensor, CachingAllocator<Tensor>> gradients_;  // by node
  // For the inputs of the current node.
  std::vector<Tensor> found_;
  std::unique_ptr<bool[]> wanted_;
};

}  // namespace

Gradients backward(Recording& recording, uint32_t root, Tensor seed) {
  return BackwardWalk(recording, root).run(std::move(seed));
}

Tensor tied_to(const Tensor& source, Tensor gradient) {
  if (!is_recording()) return gradient;
  return record("gradient", gradient, wrt(gradient, std::identity()),
                wrt(source, [](const Tensor& g) { return zeros_like(g); }));
}

}  // namespace tapegrad::detail
