#pragma once

#include <tapegrad/autograd/gradients.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <memory>

namespace tapegrad {

struct TapeOptions {
  /// Keep recording after `gradients`, and allow it again.
  bool persistent = false;
  /// If false, only watched tensors are tracked and parameters count as constants.
  bool track_parameters = true;
};

/// One tensor that a tape tracks.
struct TapeEntry {
  std::string op;  ///< what made it; empty for a parameter or a watched input
  Shape shape;
  DType dtype;
  std::vector<size_t> inputs;  ///< the entries of that op's tracked inputs
  Tensor source;               ///< the tensor itself, if its gradient will be reported
};

/// Records the ops of its thread, from its construction until `gradients`. Tapes nest: an outer
/// one records the work of an inner one's `gradients`, which gives higher derivatives.
class Tape {
 public:
  Tape() : Tape(TapeOptions{}) {}
  explicit Tape(TapeOptions options);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// Tracks `x` from now on, and reports its gradient. Parameters need no watching.
  void watch(const Tensor& x);

  /// The gradients of a one-element `loss`.
  Gradients gradients(const Tensor& loss);
  /// The gradients of `sum(output * weights)`, with `weights` held fixed.
  Gradients gradients(const Tensor& output, const Tensor& weights);

  /// Whether `x` is tracked by this tape, or was computed on it from something tracked.
  bool tracks(const Tensor& x) const;

  /// What it has recorded so far, oldest first. Ask before `gradients`, which frees it.
  std::vector<TapeEntry> entries() const;

 private:
  friend class detail::Recording;

  std::shared_ptr<detail::Recording> recording_;
};

/// While it lives, ops on this thread give constants, and tapes opened before it record nothing.
class NoGrad {
 public:
  NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad();

 private:
  uint64_t newest_tape_;
};

}  // namespace tapegrad
