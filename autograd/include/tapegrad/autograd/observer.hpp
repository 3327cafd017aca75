#pragma once

#include <tapegrad/autograd/op.hpp>

namespace tapegrad {

/// Sees every op on its thread while it lives, with or without a tape.
class OpObserver {
 public:
  OpObserver();
  OpObserver(const OpObserver&) = delete;
  OpObserver& operator=(const OpObserver&) = delete;
  virtual ~OpObserver();

  /// After an op has computed `value`, its first output. Ops called from here, and from the two
  /// below, are neither observed nor recorded.
  virtual void on_op(std::string_view /*op*/, const Tensor& /*value*/, Inputs /*inputs*/) {}
  /// Around the gradient rules of `op`. The ops that they call reach `on_op` in between.
  virtual void before_backward(std::string_view /*op*/) {}
  virtual void after_backward(std::string_view /*op*/, std::span<const Tensor> /*gradients*/) {}

 protected:
  /// During `on_op`: the op's other arguments, such as its axes or stride, and all its outputs.
  std::span<const Attribute> attributes() const { return attributes_; }
  std::span<const Tensor> outputs() const { return outputs_; }

 private:
  friend struct Observers;

  OpObserver* older_;
  std::span<const Attribute> attributes_;
  std::span<const Tensor> outputs_;
};

}  // namespace tapegrad
