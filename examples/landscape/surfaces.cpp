#include "surfaces.hpp"

#include <tapegrad/autograd.hpp>

#include <cmath>

namespace landscape {
namespace {

Tensor squared_distance(const Tensor& x, const Tensor& y, double to_x, double to_y) {
  return square(x - to_x) + square(y - to_y);
}

/// The distance from the end of a path to `goal`.
auto distance_left_to(const plot::Landmark& goal) {
  return [goal](const plot::Series& path) {
    return std::hypot(path.x.back() - goal.x, path.y.back() - goal.y);
  };
}

/// How often a path goes from well up one wall of the ravine to well up the other.
double swings(const plot::Series& path) {
  double count = 0;
  double wall = path.y.front();
  for (const double y : path.y) {
    if (std::abs(y) < 0.1 || y * wall > 0) continue;
    wall = y;
    ++count;
  }
  return count;
}

double steps_on_ridge(const plot::Series& path) {
  const auto off = std::ranges::find_if(path.y, [](double y) { return std::abs(y) > 1; });
  return static_cast<double>(off - path.y.begin());
}

double worst_adaptive(const PerRule& scores) {
  return std::max({scores[adagrad], scores[rmsprop], scores[adam]});
}

Surface wells() {
  const plot::Landmark global{"global well", 1.66, -0.78, -72};
  return {
      .name = "wells",
      .title = "A local well and a global one",
      .formula = "a shallow bowl with two Gaussian wells",
      .height =
          [](const Tensor& x, const Tensor& y) {
            return 0.06 * squared_distance(x, y, 1, -0.5) -
                   exp(squared_distance(x, y, -1.5, 0.8) / -0.7) -
                   1.6 * exp(squared_distance(x, y, 1.7, -0.8) / -1.6);
          },
      .x = {-4, 4},
      .y = {-3, 3},
      .landmarks = {{"local well", -1.4, 0.75, 24}, global},
      .height_axis = {},
      .start_x = -3.7,
      .start_y = 0.8,
      .steps = 600,
      .rates = {0.05, 0.006, 0.2, 0.02, 0.05},
      .lesson =
          "Gradient descent, AdaGrad and RMSProp follow the slope where they stand, so the first "
          "well they meet holds them. Momentum arrives with the speed it gathered on the way down, "
          "climbs the far side, and circles into the deeper well. Adam has momentum too, but at "
          "0.9 it forgets its speed within about ten steps.",
      .score_name = "final distance from the global well",
      .score = distance_left_to(global),
      .shows_lesson =
          [](const PerRule& left) {
            return left[momentum] < 0.3 &&
                   std::min({left[descent], left[adagrad], left[rmsprop], left[adam]}) > 3;
          },
  };
}

Surface ravine() {
  return {
      .name = "ravine",
      .title = "A narrow ravine",
      .formula = "x² / 20 + 2.5 y²",
      .height = [](const Tensor& x, const Tensor& y) { return square(x) / 20 + 2.5 * square(y); },
      .x = {-4, 2},
      .y = {-2.25, 2.25},
      .landmarks = {{"", 0, 0}},
      .height_axis = {.log = true, .min = 1e-6},
      .start_x = -3.7,
      .start_y = 1.7,
      .steps = 300,
      .rates = {0.38, 0.002, 0.6, 0.04, 0.06},
      .lesson =
          "The walls curve fifty times as sharply as the floor. A rate that moves gradient descent "
          "briskly along the floor throws it from wall to wall. AdaGrad, RMSProp and Adam divide "
          "each coordinate's step by the size of that coordinate's own gradients, which calms the "
          "zigzag, as long as the ravine runs along an axis. RMSProp never quite settles: its "
          "steps "
          "stay as long as its rate.",
      .score_name = "swings from wall to wall",
      .score = swings,
      .shows_lesson =
          [](const PerRule& swings) { return swings[descent] > 20 && worst_adaptive(swings) <= 1; },
  };
}

Surface saddle() {
  return {
      .name = "saddle",
      .title = "A saddle",
      .formula = "x² / 8 + (y² − 4)² / 16",
      .height = [](const Tensor& x,
                   const Tensor& y) { return square(x) / 8 + square(square(y) - 4) / 16; },
      .x = {-4, 4},
      .y = {-3, 3},
      .landmarks = {{"saddle", 0, 0, -16}, {"", 0, 2}, {"minimum", 0, -2}},
      .height_axis = {},
      .start_x = -3.5,
      .start_y = 1e-4,
      .steps = 600,
      .rates = {0.04, 0.002, 0.2, 0.02, 0.03},
      .lesson =
          "The race starts a ten-thousandth off the ridge, where the sideways slope is almost "
          "nothing. Gradient descent slides towards the saddle and lingers, and Momentum rolls "
          "right over it. The adaptive rules take a full step however slight the slope, and leave "
          "the ridge at once.",
      .score_name = "steps to get 1 away from the ridge",
      .score = steps_on_ridge,
      .shows_lesson =
          [](const PerRule& steps) {
            return 3 * worst_adaptive(steps) < std::min(steps[descent], steps[momentum]);
          },
  };
}

Surface rosenbrock() {
  const plot::Landmark minimum{"minimum", 1, 1};
  return {
      .name = "rosenbrock",
      .title = "Rosenbrock's valley",
      .formula = "(1 − x)² + 100 (y − x²)²",
      .height = [](const Tensor& x,
                   const Tensor& y) { return square(1 - x) + 100 * square(y - square(x)); },
      .x = {-2, 2},
      .y = {-0.8, 2.2},
      .landmarks = {minimum},
      .height_axis = {.log = true},
      .start_x = -1,
      .start_y = 1.9,
      .steps = 2000,
      .rates = {6e-4, 4e-5, 0.3, 0.002, 0.04},
      .lesson =
          "The valley is easy to find and slow to follow: its walls force small steps, and its "
          "floor is nearly flat. The gradients along the floor are slight but all point one way, "
          "so Momentum and Adam, which add them up, leave gradient descent far behind.",
      .score_name = "distance left to the minimum",
      .score = distance_left_to(minimum),
      .shows_lesson =
          [](const PerRule& left) {
            return 4 * std::max(left[momentum], left[adam]) < left[descent];
          },
  };
}

}  // namespace

std::vector<Surface> surfaces() { return {wells(), ravine(), saddle(), rosenbrock()}; }

}  // namespace landscape
