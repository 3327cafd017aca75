#include <tapegrad/autograd/checkpoint.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/random.hpp>

#include "engine/backward.hpp"
#include "engine/open_tapes.hpp"
#include "engine/running_rule.hpp"

namespace tapegrad {
namespace {

using detail::context;
using detail::RandomSource;
using detail::Recording;
using detail::ScopedValue;

[[noreturn]] void throw_changed() {
  fail("checkpoint",
       "the block gave another result in the backward pass. Capture by value what changes later, "
       "such as a loop's counter, and keep the model's mode and weights until gradients()");
}

// Notes the streams that this thread draws while it lives.
class StreamRecorder final : public RandomSource {
 public:
  RandomStream next() override {
    const ScopedValue outer(context.random, outer_);
    return streams.emplace_back(next_random_stream());
  }

  std::vector<RandomStream> streams;

 private:
  RandomSource* outer_ = context.random;
  ScopedValue<RandomSource*> installed_{context.random, this};
};

// Hands them out again.
class StreamReplayer final : public RandomSource {
 public:
  explicit StreamReplayer(std::span<const RandomStream> streams) : left_(streams) {}

  RandomStream next() override {
    if (left_.empty()) throw_changed();
    return std::exchange(left_, left_.subspan(1))[0];
  }

 private:
  std::span<const RandomStream> left_;
  ScopedValue<RandomSource*> installed_{context.random, this};
};

// The gradient rule of a block. `sources` are the tracked tensors that it uses, be they its
// inputs, its parameters or tensors that it captured.
struct Recomputation {
  std::vector<Tensor> operator()(const Backward& backward) const {
    detail::RunningRule& rule = *detail::RunningRule::current();
    for (const Tensor& x : sources) rule.check_unchanged(x);

    const Tape tape({.track_parameters = false});
    for (size_t i = 0; i < sources.size(); ++i) {
      if (backward.wanted[i]) Recording::of(tape).watch(sources[i]);
    }
    std::vector<Tensor> outputs;
    {
      // The block may read statistics that later calls have moved, so its result is checked
      // instead.
      const ScopedValue unchecked(rule.checks_reads, false);
      const ScopedValue recomputing(context.recomputing_since, detail::tick_write_clock());
      const StreamReplayer replayer(streams);
      outputs = block(inputs);
      if (!std::ranges::equal(outputs, backward.outputs, kernels::same_bits)) throw_changed();
    }

    const Gradients found = detail::backward(Recording::of(tape), outputs, backward.gradients);
    std::vector<Tensor> gradients(sources.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!backward.wanted[i]) continue;
      if (!found.contains(sources[i])) throw_changed();
      gradients[i] = *found.find(sources[i]);
    }
    return gradients;
  }

  MultiOutputFunction block;
  std::vector<Tensor> inputs, sources{};
  std::vector<RandomStream> streams{};
};

}  // namespace

std::vector<Tensor> checkpoint(const MultiOutputFunction& block,
                               const std::vector<Tensor>& inputs) {
  if (!is_recording()) return block(inputs);
  Recomputation rule{block, inputs};
  std::vector<Tensor> outputs;
  {
    const detail::Pause outer_tapes(0, context.tapes->serial);
    const Tape tape;
    Recording& probe = Recording::of(tape);
    probe.is_probe = true;
    StreamRecorder recorder;
    outputs = block(inputs);
    rule.streams = std::move(recorder.streams);
    for (const Tensor& output : outputs) probe.connect(output);  // it may be a source itself
    for (const uint32_t node : probe.sources_of(outputs))
      rule.sources.push_back(probe.nodes[node].tensor);
  }
  for (Tensor& output : outputs) output = output.alias();
  const std::vector<Tensor> sources = rule.sources;
  return record("checkpoint", std::move(outputs), sources, std::move(rule));
}

Tensor checkpoint(const TensorFunction& block, const Tensor& x) {
  const auto on_lists = [block](const std::vector<Tensor>& inputs) {
    return std::vector{block(inputs[0])};
  };
  return checkpoint(on_lists, std::vector{x})[0];
}

bool is_recomputing() { return context.recomputing_since != 0; }

}  // namespace tapegrad
