#pragma once

#include <tapegrad/optim/optimizer.hpp>

#include <deque>

namespace tapegrad::optim {

/// One long vector, as a tensor for each parameter of a step.
using Vector = std::vector<Tensor>;

double dot(const Vector& a, const Vector& b);
Vector scaled(Vector vector, double factor);
/// Scaled to length 1, unless it is zero.
Vector normalized(Vector vector);
/// Element by element.
Vector multiply(Vector a, const Vector& b);
/// a + factor·b
Vector add_scaled(const Vector& a, double factor, const Vector& b);

/// L-BFGS's model of the loss: the latest moves s, and the changes y of the gradient over them.
/// Between steps they lie in the slots s0, y0, s1, y1, ..., oldest first.
class Curvature {
 public:
  /// From the slots. Empty unless all these parameters have the same number of moves.
  Curvature(std::span<const Update> updates, int64_t capacity);
  void store(std::span<const Update> updates) const;

  bool empty() const { return moves_.empty(); }
  void clear() { moves_.clear(); }
  /// Ignores a move over which the loss did not curve upwards.
  void add(Vector s, Vector y);

  /// Minus the gradient, times the estimate of the inverse Hessian. It needs at least one move.
  Vector direction(const Vector& gradient) const;

 private:
  struct Move {
    Vector s, y;
    double s_dot_y;
  };
  std::deque<Move> moves_;
  int64_t capacity_;
};

}  // namespace tapegrad::optim
