#pragma once

#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/autograd/tensor_index.hpp>
#include <tapegrad/tensor/batch_shard.hpp>
#include <tapegrad/tensor/lineage.hpp>

#include <map>
#include <string>
#include <unordered_set>

#include "engine/chunked_list.hpp"

namespace tapegrad::detail {

/// A copy of an input whose memory the user can write at any time.
struct Snapshot {
  Tensor input, copy;
};

/// What an op's rules need beside their inputs, where that is more than the defaults.
struct Circumstances {
  Settings settings;
  BatchShard shard{};  ///< what `settings.shard` points to
  std::vector<Snapshot> snapshots{};
};

/// A tracked tensor: an output of an op, or a source (a parameter, or a watched tensor). An op's
/// outputs are consecutive nodes, and the first holds its rules.
struct Node {
  Node(std::string_view op, const Tensor& value)
      : op(op), shape(value.shape()), dtype(value.dtype()), time(write_clock()) {}

  std::string op;
  Shape shape;
  DType dtype;
  bool is_source = false;
  bool is_reported = false;  ///< its gradient goes into the result
  bool is_watched = false;   ///< it stays tracked if it is frozen
  uint32_t first_input = 0, input_count = 0;
  uint32_t output_position = 0;
  uint64_t time;
  std::shared_ptr<const OpRules> rules;
  std::unique_ptr<Circumstances> circumstances;
  Tensor tensor;  ///< kept only if it is reported, or the rules read it
};

/// One input of an op.
struct Edge {
  static constexpr uint32_t constant = UINT32_MAX;
  /// Computed from something that the tape tracks, but not on the tape.
  static constexpr uint32_t stray = UINT32_MAX - 1;

  bool is_tracked() const { return from < stray; }

  /// Tells the parameters of one op apart, and is never 0.
  static uint32_t tag_of(const Tensor& parameter) {
    return static_cast<uint32_t>(parameter.identity().owners->serial) << 2 | 2;
  }
  bool leads_to(const Tensor& parameter) const { return (use & ~1U) == tag_of(parameter); }
  bool was_frozen() const { return (use & 1) != 0; }

  uint32_t from;     ///< a node, or one of the two above
  uint32_t use = 0;  ///< of a parameter: its tag, plus 1 if it was frozen
};

/// The nodes of one tape, in the order in which they were made.
class Recording {
 public:
  Recording(uint64_t serial, TapeOptions options);
  static Recording& of(const Tape& tape) { return *tape.recording_; }

  /// Whether gradients are meant to flow back to it from the ops that run now.
  bool expects_gradients() const {
    return no_grad_scopes == 0 && is_open.load(std::memory_order_relaxed);
  }
  /// Whether it also records those ops.
  bool is_active() const { return pauses == 0 && expects_gradients(); }

  /// Whether an op on `x` must be recorded.
  bool tracks(const Tensor& x) const;
  bool is_stray(const Tensor& x) const;
  /// The edge to `x`, which becomes a source if it is tracked and has no node yet.
  Edge connect(const Tensor& x);
  /// Reports the gradient of `x`, and returns its node.
  uint32_t watch(const Tensor& x);
  /// Makes every tensor with that origin stray, unless it is on the tape.
  void add_origin(uint64_t id) { origins_.insert(id); }

  /// `computed` are the outputs as the op's code left them, if ops of its own made them.
  void add_op(const OpCall& call, std::span<const Tensor> computed,
              std::shared_ptr<const OpRules> rules);

  /// Whether the output of `node`, which is `x`, was written in place after it was made.
  bool is_overwritten(uint32_t node, const Tensor& x) const {
    return x.written_at() > nodes[node].time && !nodes[node].is_source;
  }
  const Edge& input_of(const Node& node, uint32_t input) const {
    return edges_[node.first_input + input];
  }
  /// The sources and stray edges that `outputs` depend on, other than through `known`.
  std::vector<uint32_t> sources_of(std::span<const Tensor> outputs, Inputs known = {}) const;
  void clear();

  const uint64_t serial;
  const TapeOptions options;
  Lineage::Origins as_origin;  ///< its serial, which marks its results if it opened under NoGrad
  /// A probe only finds out what a block depends on: it takes whatever another tape may track for
  /// a source, and keeps no rules.
  bool is_probe = false;
  std::atomic<bool> is_open = true;
  int no_grad_scopes = 0, pauses = 0;  ///< those that began after it opened, and still hold
  Recording* older = nullptr;          ///< the next in `context.tapes`
  std::shared_ptr<Recording> self;     ///< while it is in that list, which may outlast its Tape
  ChunkedList<Node, 16> nodes;

 private:
  uint32_t find(const Tensor& x) const;
  bool adopts(const Tensor& x) const;
  uint32_t add_source(const Tensor& x);
  std::unique_ptr<Circumstances> circumstances_of(Inputs inputs);

  ChunkedList<Edge, 128> edges_;
  // An op's result knows its node on the first tape that recorded it. Other tapes look it up.
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> shared_results_;
  TensorIndex sources_;
  std::unordered_set<uint64_t> origins_;
  std::map<const void*, Tensor> latest_copies_;  // of exposed memory, by its address
};

/// A list of tensors, as the `Inputs` of an op.
inline auto pointers_to(const std::vector<Tensor>& tensors) {
  std::vector<const Tensor*, CachingAllocator<const Tensor*>> pointers(tensors.size());
  std::ranges::transform(tensors, pointers.begin(), [](const Tensor& x) { return &x; });
  return pointers;
}

/// Whether `parameter` was frozen when the op of the running rule ran.
bool was_frozen(const Tensor& parameter);
/// Whether `x` is a frozen parameter. In a gradient rule: whether it was one when the op ran.
inline bool counts_as_frozen(const Tensor& x) {
  if (context.rule != nullptr && x.identity().owners != nullptr) return was_frozen(x);
  return x.identity().role == Identity::Role::frozen_parameter;
}

/// Rules that throw `cause` if the loss depends on their op.
std::shared_ptr<const OpRules> failing_rules(std::string_view op, std::string cause);

}  // namespace tapegrad::detail
