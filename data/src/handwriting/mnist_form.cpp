#include "handwriting/mnist_form.hpp"

#include <cmath>
#include <numbers>

#include "handwriting/filters.hpp"

namespace tapegrad::data {
namespace {

constexpr int64_t frame_side = 28, box_side = 20, centre = 14;
// Stroke widths, as shares of the digit's size, between which most of MNIST's lie.
constexpr double thinnest = 0.105, thickest = 0.18;

Box box_around(const Plane& plane, float threshold) {
  Box box{plane.height, plane.width, 0, 0};
  for (int64_t y = 0; y < plane.height; ++y) {
    for (int64_t x = 0; x < plane.width; ++x) {
      if (plane(y, x) > threshold) box = box.joined({y, x, y + 1, x + 1});
    }
  }
  return box;
}

// The box may reach beyond the plane.
Plane cropped(const Plane& plane, const Box& box) {
  Plane result(box.height(), box.width());
  for (int64_t y = 0; y < result.height; ++y) {
    for (int64_t x = 0; x < result.width; ++x)
      result(y, x) = plane.or_zero(box.top + y, box.left + x);
  }
  return result;
}

Plane scaled(const Plane& plane, double factor) {
  const auto length = [&](int64_t old) {
    return std::max<int64_t>(1, std::llround(static_cast<double>(old) * factor));
  };
  return resized(plane, length(plane.height), length(plane.width));
}

// The glyph's own ink, with room around it to grow into, and pixels enough to reshape it smoothly.
Plane isolated(const Glyph& glyph, const Plane& ink) {
  const Box& box = glyph.box;
  const int64_t margin = 2 + std::llround(box.size() * thinnest);
  Plane own(box.height() + 2 * margin, box.width() + 2 * margin);
  for (const Mark* mark : glyph.marks) {
    for (const int64_t pixel : mark->pixels)
      own(pixel / ink.width - box.top + margin, pixel % ink.width - box.left + margin) =
          ink.values[pixel];
  }
  constexpr double least_size = 120;
  return box.size() < least_size ? scaled(own, least_size / box.size()) : own;
}

// A stroke's outline is where it has half of its own darkness, so faint and bold ones both stay.
Plane outlined(Plane ink) {
  const Plane darkest = local_maximum(ink, 1 + ink.longer_side() / 40);
  const float faintest = 0.15f * std::ranges::max(ink.values);
  for (size_t i = 0; i < ink.values.size(); ++i)
    ink.values[i] = ink.values[i] > std::max(faintest, 0.45f * darkest.values[i]) ? 1 : 0;
  return ink;
}

// Twice the area over the outline. Steps along a slanted outline overstate it by 4/π on average.
double stroke_width(const Plane& mask) {
  double area = 0, steps = 0;
  for (int64_t y = 0; y <= mask.height; ++y) {
    for (int64_t x = 0; x <= mask.width; ++x) {
      const float here = mask.or_zero(y, x);
      area += here;
      steps += std::abs(here - mask.or_zero(y - 1, x)) + std::abs(here - mask.or_zero(y, x - 1));
    }
  }
  return 2 * area / (steps * std::numbers::pi / 4);
}

Plane thickened(const Plane& mask, double by) {
  Plane result = distance_to(mask);
  for (float& value : result.values)
    value = std::clamp(static_cast<float>(by) + 1 - value, 0.f, 1.f);
  return result;
}

// It takes no more than half from any stroke, so that the thin ones among them survive.
Plane thinned(const Plane& mask, double by) {
  Plane depth = distance_to(negated(mask));
  const Plane deepest = local_maximum(depth, std::llround(2 * by));
  for (size_t i = 0; i < depth.values.size(); ++i)
    depth.values[i] =
        depth.values[i] > std::min(static_cast<float>(by), deepest.values[i] / 2) ? 1 : 0;
  return depth;
}

// Moving the outline out by r makes both the strokes and the digit 2r larger.
Plane with_mnist_strokes(const Plane& mask) {
  const double size = box_around(mask, 0).size(), width = stroke_width(mask);
  const double share = std::clamp(width / size, thinnest, thickest);
  const double outwards = (share * size - width) / (2 * (1 - share));
  return outwards > -0.5 ? thickened(mask, std::max(outwards, 0.0)) : thinned(mask, -outwards);
}

struct Point {
  double y, x;
};

Point centre_of_mass(const Plane& plane) {
  double mass = 0, y_moment = 0, x_moment = 0;
  for (int64_t y = 0; y < plane.height; ++y) {
    for (int64_t x = 0; x < plane.width; ++x) {
      mass += plane(y, x);
      y_moment += plane(y, x) * static_cast<double>(y);
      x_moment += plane(y, x) * static_cast<double>(x);
    }
  }
  return {y_moment / mass, x_moment / mass};
}

// By whole pixels, as MNIST was, and never so far that the frame cuts the digit.
Plane centred(const Plane& digit) {
  const Point mass = centre_of_mass(digit);
  const int64_t top =
      std::clamp<int64_t>(std::llround(mass.y) - centre, digit.height - frame_side, 0);
  const int64_t left =
      std::clamp<int64_t>(std::llround(mass.x) - centre, digit.width - frame_side, 0);
  return cropped(digit, {top, left, top + frame_side, left + frame_side});
}

}  // namespace

Plane in_mnist_form(const Glyph& glyph, const Plane& ink) {
  const Plane strokes = with_mnist_strokes(outlined(isolated(glyph, ink)));
  const Box box = box_around(strokes, 0.5f);
  Plane digit = centred(scaled(cropped(strokes, box), box_side / box.size()));
  for (float& value : digit.values) value = std::min(value, 1.f);
  return digit;
}

bool has_mnist_form(const Plane& ink) {
  if (ink.height != frame_side || ink.width != frame_side) return false;
  const auto is_grey = [](float value) { return value > 0.1f && value < 0.9f; };
  if (std::ranges::max(ink.values) < 0.9f || std::ranges::none_of(ink.values, is_grey))
    return false;
  const double size = box_around(ink, 0.01f).size();
  const Point mass = centre_of_mass(ink);
  return size >= box_side - 2 && size <= box_side && std::abs(mass.y - centre) < 1 &&
         std::abs(mass.x - centre) < 1;
}

}  // namespace tapegrad::data
