#pragma once

#include <tapegrad/plot/charts.hpp>

namespace tapegrad::plot {

struct Interval {
  double min = 0;
  double max = 1;
};

/// A labelled place on a map, such as a minimum.
struct Landmark {
  std::string label{};
  double x = 0;
  double y = 0;
  int label_rise = 18;  ///< pixels from the place up to its label; negative puts it below
};

struct ContourOptions {
  std::string title{};
  std::string subtitle{};
  Interval x{};  ///< where the first and the last column of heights lie
  Interval y{};  ///< the same for rows, upwards
  std::vector<Landmark> landmarks{};
  int width = 440;
  int height = 320;  ///< of the axes; title and legend add to it
};

/// Paths that set out from one point. Each has a point a step, and ends at its first NaN.
using Race = std::vector<Series>;

/// A map of `heights` [rows, columns], darker where lower, with the first race drawn on it. In a
/// `Page` the race is replayed step by step, and a click picks the one that starts nearest.
Figure contour_map(const Tensor& heights, const std::vector<Race>& races = {},
                   const ContourOptions& options = {});

}  // namespace tapegrad::plot
