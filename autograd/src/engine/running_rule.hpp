#pragma once

#include "engine/recording.hpp"

namespace tapegrad::detail {

/// While it lives, this thread runs the rules of `node`: in the settings of their op, and with a
/// check on each tensor that they read, whatever they have captured.
class RunningRule final : public ReadObserver {
 public:
  RunningRule(const Recording& recording, const Node& node);

  static RunningRule* current() { return static_cast<RunningRule*>(context.rule); }

  /// Throws if the elements of `x` have changed since the op ran.
  void check_unchanged(const Tensor& x);
  /// Null unless `parameter` was an input of the op.
  const Edge* edge_to(const Tensor& parameter) const;

  /// An op has taken `inputs`, so whatever read them is on the tape.
  void declare(Inputs inputs);
  /// The tracked tensors that the rules read behind the back of an open tape.
  std::vector<Tensor> take_raw_reads() { return std::move(raw_reads_); }

  bool checks_reads = true;

 private:
  void before_read(const Tensor& x) override;

  const Recording& recording_;
  const Node& node_;
  std::vector<const Snapshot*> unchecked_;
  std::vector<Tensor> raw_reads_;
  ScopedValue<Settings> settings_;
  ScopedValue<ReadObserver*> running_{context.rule, this};
};

}  // namespace tapegrad::detail
