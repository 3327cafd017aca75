#pragma once

#include <tapegrad/optim/minimize.hpp>

namespace tapegrad::optim {

/// Tells when a descent has reached a minimum, whatever the units of f and of each coordinate.
class Convergence {
 public:
  Convergence(const Tensor& x, const Evaluation& start);

  /// Why to stop at `x`, if at all.
  std::optional<Stop> after_step(const Tensor& x, const Evaluation& here, bool searched_line);

 private:
  struct Point {
    Point(const Tensor& x, const Evaluation& here);
    std::vector<double> coordinates, gradient;
    double value;
    double steepness = 0;  ///< the gradient's largest magnitude
  };

  bool is_near_minimum(const Point& now);

  Point last_;
  double least_steepness_;
  std::vector<double> largest_;  ///< the magnitude that each coordinate has reached
};

}  // namespace tapegrad::optim
