#include <tapegrad/autograd/checkpoint.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/random.hpp>

#include "engine/backward.hpp"
#include "engine/open_tapes.hpp"
#include "engine/running_rule.hpp"
#include "ops/mean_collection.hpp"

namespace tapegrad {
namespace {

using detail::context;
using detail::MeanCollection;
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

// What a block's second run needs from its first, beside the inputs.
struct FirstRun {
  std::vector<RandomStream> streams;
  // Of the weighted means that its losses reported.
  std::vector<double> replacements{};
  std::vector<std::shared_ptr<double>> derivatives{};
};

// Whoever collects weighted means may differentiate each on its own, so they count as outputs of
// the block. Returns their positions among them.
std::vector<size_t> add_to_outputs(std::span<const WeightedMean> means,
                                   std::vector<Tensor>& outputs) {
  std::vector<size_t> positions;
  for (const WeightedMean& mean : means) {
    const auto is_mean = [&](const Tensor& x) { return x.is(mean.value); };
    positions.push_back(std::ranges::find_if(outputs, is_mean) - outputs.begin());
    if (positions.back() == outputs.size()) outputs.push_back(mean.value);
  }
  return positions;
}

// The gradient rule of a block. `sources` are the tracked tensors that it uses, be they its
// inputs, its parameters or tensors that it captured.
class Recomputation final : public detail::OpRules {
 public:
  Recomputation(MultiOutputFunction block, std::vector<Tensor> inputs, std::vector<Tensor> sources,
                FirstRun first)
      : block_(std::move(block)), inputs_(std::move(inputs)), sources_(std::move(sources)) {
    if (!first.streams.empty() || !first.derivatives.empty())
      first_ = std::make_unique<FirstRun>(std::move(first));
  }

  bool reads_output() const override { return true; }

  void apply(const Backward& backward, std::span<Tensor> gradients) const override {
    const FirstRun nothing{};
    const FirstRun& first = first_ != nullptr ? *first_ : nothing;
    const Tape tape({.track_parameters = false});
    for (size_t i = 0; i < sources_.size(); ++i) {
      detail::RunningRule::current()->check_unchanged(sources_[i]);
      if (backward.wanted[i]) Recording::of(tape).watch(sources_[i]);
    }
    MeanCollection reported{first.replacements};
    const std::vector<Tensor> outputs = run_again(first, reported, backward.outputs);

    const Gradients found = detail::backward(Recording::of(tape), outputs, backward.gradients);
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!backward.wanted[i]) continue;
      if (!found.contains(sources_[i])) throw_changed();
      gradients[i] = *found.find(sources_[i]);
    }
    for (size_t i = 0; i < reported.means.size(); ++i) {
      if (first.derivatives[i] && reported.means[i].derivative)
        *first.derivatives[i] = *reported.means[i].derivative;
    }
  }

 private:
  std::vector<Tensor> run_again(const FirstRun& first, MeanCollection& reported,
                                std::span<const Tensor> expected) const {
    // The block may read statistics that later calls have moved, so its result is checked instead.
    const ScopedValue unchecked(detail::RunningRule::current()->checks_reads, false);
    const ScopedValue recomputing(context.recomputing_since, detail::tick_write_clock());
    const ScopedValue collecting(context.means, first.derivatives.empty() ? nullptr : &reported);
    const StreamReplayer replayer(first.streams);
    std::vector<Tensor> outputs = block_(inputs_);
    add_to_outputs(reported.means, outputs);
    if (reported.means.size() != first.derivatives.size() ||
        !std::ranges::equal(outputs, expected, kernels::same_bits)) {
      throw_changed();
    }
    return outputs;
  }

  MultiOutputFunction block_;
  std::vector<Tensor> inputs_, sources_;
  std::unique_ptr<FirstRun> first_;  // null if empty, since a long loop keeps many of these
};

}  // namespace

std::vector<Tensor> checkpoint(const MultiOutputFunction& block,
                               const std::vector<Tensor>& inputs) {
  if (!is_recording()) return block(inputs);
  MeanCollection none;
  MeanCollection& collection = context.means != nullptr ? *context.means : none;
  const size_t earlier_means = collection.means.size();
  FirstRun first;
  std::vector<Tensor> outputs, sources;
  std::vector<size_t> mean_positions;
  size_t output_count = 0;
  {
    const detail::Pause outer_tapes(0, context.tapes->serial);
    const Tape tape;
    Recording& probe = Recording::of(tape);
    probe.is_probe = true;
    StreamRecorder recorder;
    outputs = block(inputs);
    output_count = outputs.size();
    first.streams = std::move(recorder.streams);
    mean_positions = add_to_outputs(std::span(collection.means).subspan(earlier_means), outputs);
    for (const Tensor& output : outputs) probe.connect(output);  // it may be a source itself
    for (const uint32_t node : probe.sources_of(outputs))
      sources.push_back(probe.nodes[node].tensor);
  }
  if (outputs.empty()) return outputs;
  for (size_t i = earlier_means; i < collection.means.size(); ++i) {
    first.derivatives.push_back(collection.means[i].derivative);
    if (i < collection.replacements.size())
      first.replacements.push_back(collection.replacements[i]);
  }

  for (Tensor& output : outputs) output = output.alias();
  const auto pointers = detail::pointers_to(sources);
  detail::record_call<Recomputation>({"checkpoint", outputs, pointers, pointers}, [&] {
    return std::forward_as_tuple(block, inputs, sources, std::move(first));
  });
  for (size_t i = 0; i < mean_positions.size(); ++i)
    collection.means[earlier_means + i].value = outputs[mean_positions[i]];
  outputs.resize(output_count);
  return outputs;
}

Tensor checkpoint(const TensorFunction& block, const Tensor& x) {
  const auto on_lists = [block](const std::vector<Tensor>& inputs) {
    return std::vector{block(inputs[0])};
  };
  return checkpoint(on_lists, std::vector{x})[0];
}

bool is_recomputing() { return context.recomputing_since != 0; }

}  // namespace tapegrad
