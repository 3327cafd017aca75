#pragma once

namespace tapegrad {

struct BatchShard;
class OpObserver;

namespace detail {

class LayerCall;
class RandomSource;
class Recording;
class RunningRule;

/// The part of a context that an op hands on to its gradient rule.
struct Settings {
  bool operator==(const Settings&) const = default;

  const BatchShard* shard = nullptr;
  int thread_limit = 0;     ///< the most threads that an op may use, or 0 for no limit
  bool evaluating = false;  ///< every module acts as in evaluation mode
};

/// All that changes how the ops of one thread run. Scopes such as `Tape` and `NoGrad` set its
/// fields. It has no destructor, so ops still work while the thread or the program ends.
struct Context {
  Settings settings;
  int no_grad_scopes = 0;
  Recording* tapes = nullptr;       ///< the open ones, linked from the newest
  OpObserver* observers = nullptr;  ///< likewise
  RunningRule* rule = nullptr;      ///< the gradient rule that is running
  RandomSource* random = nullptr;   ///< what takes the place of the global generator
  LayerCall* layer = nullptr;       ///< the outermost layer that is running
  bool is_recomputing = false;      ///< a checkpointed block runs for the second time
};

extern thread_local constinit Context context;

/// Gives `place` a value until the end of the scope.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& place, T value) : place_(place), outer_(place) { place = value; }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { place_ = outer_; }

 private:
  T& place_;
  T outer_;
};

}  // namespace detail
}  // namespace tapegrad
