#pragma once

#include <tapegrad/autograd/observer.hpp>
#include <tapegrad/autograd/tape.hpp>

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tapegrad {

struct DetectAnomalyOptions {
  /// If false, only NaN is an error: for models that mask with -infinity.
  bool infinity = true;
};

/// While it lives, the first op on this thread to give NaN or infinity, forward or backward,
/// throws an Error that names it and describes its inputs.
class DetectAnomaly : private OpObserver {
 public:
  DetectAnomaly() = default;
  explicit DetectAnomaly(DetectAnomalyOptions options) : options_(options) {}

 private:
  void on_op(std::string_view op, const Tensor& value, Inputs inputs) override;
  void before_backward(std::string_view op) override;
  void after_backward(std::string_view op, std::span<const Tensor> gradients) override;

  DetectAnomalyOptions options_;
  int rules_running_ = 0;
};

/// Times each op on this thread while it lives. An op is charged with all the time since the one
/// before it ended, so profile a stretch that does little else.
class Profiler : private OpObserver {
 public:
  struct Row {
    double seconds() const { return forward_seconds + backward_seconds; }

    std::string op{};
    int64_t calls = 0;
    double forward_seconds = 0;
    int64_t backward_calls = 0;
    double backward_seconds = 0;  ///< in its gradient rules, whatever ops they are made of
  };

  /// One row for each op seen so far, the costliest first.
  std::vector<Row> rows() const;
  /// The same as text.
  std::string table() const;

 private:
  using Clock = std::chrono::steady_clock;

  void on_op(std::string_view op, const Tensor& value, Inputs inputs) override;
  void before_backward(std::string_view op) override;
  void after_backward(std::string_view op, std::span<const Tensor> gradients) override;
  Row& row_of(std::string_view op);
  double lap();

  std::map<std::string, Row, std::less<>> rows_;
  int rules_running_ = 0;
  Clock::time_point lap_start_ = Clock::now();
};

/// What `tape` has recorded so far, in Graphviz's language. Call it before `gradients`, which frees
/// the tape. Parameters and watched tensors are labelled from `names`, such as `net.parameters()`.
std::string to_dot(const Tape& tape, const NamedTensors& names = {});
void save_dot(const Tape& tape, const std::filesystem::path& path, const NamedTensors& names = {});

}  // namespace tapegrad
