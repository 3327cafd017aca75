#pragma once

#include <concepts>

// When plain arithmetic in T gives an accurate variance or norm. Kernels compute the plain result
// first, and rescale their input only if it fails these tests. NaN fails both.
namespace tapegrad::cpu {

/// Whether a sum of squares is far from overflow and underflow, with a margin for its gradient.
template <std::floating_point T>
bool is_in_safe_range(double squares) {
  constexpr double limit = sizeof(T) == sizeof(float) ? 1e19 : 1e154;  // about √max
  return squares >= 1 / limit && squares <= limit;
}

/// Whether the rounding error of a mean is negligible beside the deviations from it.
template <std::floating_point T>
bool is_near_origin(T mean, T variance) {
  return mean * mean <= 32 * 32 * variance;
}

}  // namespace tapegrad::cpu
