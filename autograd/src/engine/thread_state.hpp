#pragma once

#include <tapegrad/autograd/observer.hpp>

#include "engine/recording.hpp"

namespace tapegrad::detail {

/// The tapes and observers of one thread.
struct ThreadState {
  bool is_active(const Recording& recording) const {
    return recording.serial > paused_through && recording.is_open.load(std::memory_order_relaxed);
  }

  /// Calls `event(observer)` on each observer, hiding the ops that it runs from them and from
  /// tapes.
  template <class Event>
  void notify(const Event& event) {
    if (observers.empty()) return;
    struct Hidden {
      ~Hidden() { home.swap(observers); }
      std::vector<OpObserver*>& home;
      std::vector<OpObserver*> observers;
    };
    const Hidden hidden{observers, std::exchange(observers, {})};
    const NoGrad unrecorded;
    for (OpObserver* observer : hidden.observers) event(*observer);
  }

  std::vector<std::shared_ptr<Recording>> recordings;  ///< oldest first
  std::vector<OpObserver*> observers;
  uint64_t paused_through = 0;  ///< under NoGrad, the serial of the last tape opened before it
};

inline ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

}  // namespace tapegrad::detail
