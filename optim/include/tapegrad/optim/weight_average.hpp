#pragma once

#include <tapegrad/tensor/safetensors.hpp>

namespace tapegrad::optim {

struct WeightAverageOptions {
  double decay = 0.999;
  /// Keep a plain mean until 1 / (1 - decay) updates are in, so the first does not dominate.
  bool warm_up = true;
};

/// A moving average of weights: average = decay·average + (1-decay)·weight.
class WeightAverage {
 public:
  /// Follows a model's `parameters()`, or its `state()` to cover running statistics too. Tensors
  /// that are not floating-point, such as counters, are left out.
  explicit WeightAverage(const NamedTensors& weights, const WeightAverageOptions& options = {});
  WeightAverage(WeightAverage&&) = default;
  WeightAverage& operator=(WeightAverage&&) = default;

  /// Call it after each step of the optimizer. The first call copies the weights.
  void update();
  int64_t updates() const { return updates_; }

  /// The averages, under the names of their weights.
  const NamedTensors& averages() const { return averages_; }
  /// Overwrites the weights with their averages, for good.
  void copy_to_weights() const;

  /// While it lives the weights hold their averages; then they get their own values back.
  class Scope {
   public:
    explicit Scope(const WeightAverage& average);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::vector<std::pair<Tensor, Tensor>> weights_and_values_;
  };

  /// As for an Optimizer.
  TensorFile export_state(std::string_view prefix = "average") const;
  void import_state(const TensorFile& file, std::string_view prefix = "average");

 private:
  WeightAverageOptions options_;
  std::vector<Tensor> weights_;
  NamedTensors averages_;
  int64_t updates_ = 0;
};

}  // namespace tapegrad::optim
