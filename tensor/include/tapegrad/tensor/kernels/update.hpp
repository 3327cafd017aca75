#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <array>
#include <span>

// The steps of optimizers, written in place.
namespace tapegrad::kernels {

/// Each first does g += l2·w and w *= shrink. The letters besides w and g are its slots, in the
/// order in which they are assigned.
enum class UpdateRule {
  sgd,                ///< w -= lr·g
  momentum,           ///< v = β1·v - lr·g;  w += v
  nesterov,           ///< v = β1·v - lr·g;  w += β1·v - lr·g
  gradient_momentum,  ///< b = β1·b + g;  w -= lr·b
  gradient_nesterov,  ///< b = β1·b + g;  w -= lr·(g + β1·b)
  adagrad,            ///< s += g²;  w -= lr·g / (√s + eps)
  rmsprop,            ///< s = β2·s + (1-β2)·g²;  w -= lr·g / (√s + eps)
  adadelta,  ///< s likewise;  u = β2·u + (1-β2)·d² where d = g·√((u + eps) / (s + eps));  w -= lr·d
  adam,     ///< m = β1·m + (1-β1)·g;  v = β2·v + (1-β2)·g²;  w -= lr·m / (√v + eps)
  amsgrad,  ///< the same, dividing by a third slot that holds the largest v so far
  lion,     ///< w -= lr·sign(β1·m + (1-β1)·g);  m = β2·m + (1-β2)·g
  average,  ///< w += lr·(g - w)
};

struct UpdateSettings {
  UpdateRule rule = UpdateRule::sgd;
  double lr = 0;
  double beta1 = 0;
  double beta2 = 0;
  double eps = 0;
  double l2 = 0;
  double shrink = 1;
};

inline constexpr int most_slots = 3;

/// One weight's update. Its tensors have one shape and floating-point dtype, and any strides. The
/// gradient shares no storage with a tensor that another task of the same call writes.
struct UpdateTask {
  const UpdateSettings* settings;
  const Tensor* weight;
  const Tensor* gradient;
  std::array<const Tensor*, most_slots> slots{};
};

/// Carries out all the tasks in one parallel pass, taking denormal numbers for zero. If a task
/// does not fit together, it throws from `op` before any element has changed.
void update(std::string_view op, std::span<const UpdateTask> tasks);

}  // namespace tapegrad::kernels
