#pragma once

#include <tapegrad/autograd/record.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/autograd/tensor_index.hpp>

#include <deque>
#include <map>
#include <string>

namespace tapegrad::detail {

/// A tracked tensor: the result of an op, or a source (a parameter, or a watched tensor).
struct Node {
  Node(std::string_view op, const Tensor& value)
      : op(op), shape(value.shape()), dtype(value.dtype()), time(write_clock()) {}

  std::string op;  ///< empty for a source
  Shape shape;
  DType dtype;
  bool reported = false;  ///< whether its gradient goes into the result
  uint32_t first_input = 0, input_count = 0;
  uint64_t time;
  std::shared_ptr<const OpRules> rules;
  Tensor tensor;  ///< kept only if it is reported, or the rules read it
};

/// The nodes of one tape, in the order in which they were made.
class Recording {
 public:
  static constexpr uint32_t untracked = UINT32_MAX;

  Recording(uint64_t serial, TapeOptions options) : serial(serial), options(options) {}

  /// The node of `x`, or `untracked`.
  uint32_t find(const Tensor& x) const;
  /// Whether `op` must be recorded. Throws if an input would lose its gradient.
  bool needs(std::string_view op, Inputs inputs) const;
  void add_op(std::string_view op, const Tensor& value, Inputs inputs,
              std::shared_ptr<const OpRules> rules);
  uint32_t add_source(const Tensor& x);
  bool tracks_as_parameter(const Tensor& x) const {
    return options.track_parameters && x.identity().role == Identity::Role::parameter;
  }

  /// The node of one input of `node`, or `untracked`.
  uint32_t input_of(const Node& node, uint32_t input) const {
    return edges_[node.first_input + input];
  }
  void clear();

  const uint64_t serial;
  const TapeOptions options;
  std::atomic<bool> is_open = true;
  std::deque<Node, CachingAllocator<Node>> nodes;  // a deque, so that nodes stay put as it grows

 private:
  std::vector<uint32_t, CachingAllocator<uint32_t>> edges_;
  // An op's result knows its node on the first tape that recorded it. Other tapes look it up.
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> shared_results_;
  TensorIndex sources_;
};

/// Walks back from `root`, whose gradient is `seed`.
Gradients backward(Recording& recording, uint32_t root, Tensor seed);

/// `gradient`, made to depend on `source` with slope zero, so that outer tapes find a second
/// derivative even where the first is constant.
Tensor tied_to(const Tensor& source, Tensor gradient);

}  // namespace tapegrad::detail
