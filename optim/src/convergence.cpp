#include "convergence.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tapegrad::optim {
namespace {

constexpr double precision = 1e-5;  // as a share of each coordinate

bool is_near_overflow(double value, DType dtype) {
  const double largest =
      dtype == DType::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  return std::abs(value) > largest / 1024;
}

}  // namespace

Convergence::Point::Point(const Tensor& x, const Evaluation& here)
    : coordinates(x.to_vector<double>()), value(here.loss) {
  const Tensor* found = here.gradients.find(x);
  gradient = found != nullptr ? found->to_vector<double>() : std::vector<double>(x.numel());
  for (const double slope : gradient) steepness = std::max(std::abs(slope), steepness);
}

Convergence::Convergence(const Tensor& x, const Evaluation& start)
    : last_(x, start), least_steepness_(last_.steepness), largest_(x.numel()) {}

std::optional<Stop> Convergence::after_step(const Tensor& x, const Evaluation& here,
                                            bool searched_line) {
  Point now(x, here);
  // A line search goes on until rounding stops it: until it gets neither lower nor flatter.
  const bool has_settled = searched_line
                               ? now.value >= last_.value && now.steepness >= least_steepness_
                               : is_near_minimum(now);
  least_steepness_ = std::min(least_steepness_, now.steepness);
  last_ = std::move(now);
  if (!has_settled) return {};
  // If f has no lower bound, it is overflow that stopped it.
  const auto overflows = [&](double value) { return is_near_overflow(value, x.dtype()); };
  const bool ran_off = overflows(last_.value) || std::ranges::any_of(last_.coordinates, overflows);
  return ran_off ? Stop::diverged : Stop::converged;
}

// The gradient changed by `change` over the last `move`, so at that pace it vanishes within
// gradient · move / change. Each coordinate is measured in units of its own size.
bool Convergence::is_near_minimum(const Point& now) {
  if (now.steepness == 0) return now.coordinates == last_.coordinates;
  double gradient = 0, change = 0, move = 0;
  for (size_t i = 0; i < largest_.size(); ++i) {
    const double from = last_.coordinates[i], to = now.coordinates[i];
    largest_[i] = std::max({largest_[i], std::abs(from), std::abs(to)});
    // The second term gives a size to a coordinate whose minimum is at zero.
    const double size = std::abs(to) + precision * largest_[i];
    if (size == 0) continue;
    gradient = std::max(std::abs(now.gradient[i]) * size, gradient);
    change = std::max(std::abs(now.gradient[i] - last_.gradient[i]) * size, change);
    move = std::max(std::abs(to - from) / size, move);
  }
  return gradient * move < precision * change;
}

}  // namespace tapegrad::optim
