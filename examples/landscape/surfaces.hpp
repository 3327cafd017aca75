#pragma once

#include <tapegrad/plot/contours.hpp>

#include <functional>

namespace landscape {

namespace plot = tapegrad::plot;
using tapegrad::Tensor;

/// The optimizers, in the order of every list of rates, paths and scores.
enum Rule { descent, momentum, adagrad, rmsprop, adam, rule_count };
using PerRule = std::array<double, rule_count>;

/// A function of two variables, and what a race on it shows.
struct Surface {
  std::string name;  ///< of its file
  std::string title;
  std::string formula;
  std::function<Tensor(const Tensor& x, const Tensor& y)> height;
  plot::Interval x, y;
  std::vector<plot::Landmark> landmarks;
  plot::AxisOptions height_axis;

  double start_x, start_y;
  int steps;
  PerRule rates;

  std::string lesson;
  std::string score_name;
  std::function<double(const plot::Series& path)> score;
  /// Whether the scores from the first start bear the lesson out.
  std::function<bool(const PerRule& scores)> shows_lesson;
};

std::vector<Surface> surfaces();

}  // namespace landscape
