#pragma once

#include <tapegrad/autograd/record.hpp>

namespace tapegrad {

/// Sees every op on its thread while it lives, with or without a tape. Observers must end in the
/// reverse of the order in which they began, as local variables do.
class OpObserver {
 public:
  OpObserver();
  OpObserver(const OpObserver&) = delete;
  OpObserver& operator=(const OpObserver&) = delete;
  virtual ~OpObserver();

  /// After an op has computed `value`. Some inputs may be undefined. Ops called from here, and
  /// from the two below, are neither observed nor recorded.
  virtual void on_op(std::string_view /*op*/, const Tensor& /*value*/, detail::Inputs /*inputs*/) {}
  /// Around the gradient rules of `op`. The ops that they call reach `on_op` in between.
  virtual void before_backward(std::string_view /*op*/) {}
  virtual void after_backward(std::string_view /*op*/, std::span<const Tensor> /*gradients*/) {}
};

}  // namespace tapegrad
