#pragma once

#include <tapegrad/autograd/observer.hpp>
#include <tapegrad/autograd/record.hpp>

namespace tapegrad {

/// Tells the observers of this thread, if it has any.
struct Observers {
  static void on_op(const detail::OpCall& call);
  static void before_backward(std::string_view op);
  static void after_backward(std::string_view op, std::span<const Tensor> gradients);

 private:
  template <class Event>
  static void notify(const Event& event);
};

}  // namespace tapegrad
