#pragma once

#include <cstdint>

namespace tapegrad {

struct BatchShard;
class OpObserver;
class Tensor;

namespace detail {

class FormulaTrace;
struct MeanCollection;
class RandomSource;
class Recording;

/// The part of a context that an op hands on to its gradient rule.
struct Settings {
  bool operator==(const Settings&) const = default;

  const BatchShard* shard = nullptr;
  int thread_limit = 0;     ///< the most threads that an op may use, or 0 for no limit
  bool evaluating = false;  ///< every module acts as in evaluation mode
};

/// Is told before the elements of a tensor are read.
class ReadObserver {
 public:
  virtual void before_read(const Tensor& x) = 0;

  /// If false, it hears only of storage that was written in place, or may have been.
  bool hears_every_read = false;

 protected:
  ~ReadObserver() = default;
};

/// Is told when an op takes a parameter that is not frozen.
class ParameterObserver {
 public:
  virtual void on_use(const Tensor& parameter) = 0;

 protected:
  ~ParameterObserver() = default;
};

/// All that changes how the ops of one thread run. Scopes such as `Tape` and `NoGrad` set its
/// fields. It has no destructor, so ops still work while the thread or the program ends.
struct Context {
  /// Whether a NoGrad holds, with no tape opened inside it.
  bool gives_constants() const { return no_grad_scopes != 0 && !has_active_tape; }

  Settings settings;
  int no_grad_scopes = 0;
  bool has_active_tape = false;        ///< one that is open and not paused
  Recording* tapes = nullptr;          ///< the open ones, linked from the newest
  OpObserver* observers = nullptr;     ///< likewise
  ReadObserver* rule = nullptr;        ///< the gradient rule that is running
  ParameterObserver* layer = nullptr;  ///< the outermost layer that is running
  RandomSource* random = nullptr;      ///< what takes the place of the global generator
  FormulaTrace* formula = nullptr;     ///< the formula that is being traced
  MeanCollection* means = nullptr;     ///< where losses report their weighted means
  uint64_t recomputing_since = 0;      ///< when a checkpointed block began its second run, or 0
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
