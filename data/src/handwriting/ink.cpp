#include "handwriting/ink.hpp"

#include "handwriting/filters.hpp"

namespace tapegrad::data {
namespace {

constexpr float faintest_edge = 0.035f, faintest_stroke = 0.075f;
constexpr double roundest_stroke = 4.6;  // in `Mark::elongation`

// How much darker than its surroundings each pixel is. Light multiplies, so on paper the depth is
// scaled up where a shadow falls.
Plane ink_depth(const Plane& grey, int64_t radius, bool on_paper) {
  Plane ink = without_dark_marks(grey, radius);
  constexpr float flare = 0.15f;
  const float usual_paper = quantile(ink.values, 0.5) + flare;
  for (size_t i = 0; i < ink.values.size(); ++i) {
    const float paper = ink.values[i];
    ink.values[i] = (paper - grey.values[i]) * (on_paper ? usual_paper / (paper + flare) : 1);
  }
  return ink;
}

// Takes off the level that grain alone gives, and returns the grain's standard deviation. Both come
// from low quantiles of a normal distribution, since ink may cover more than half of the picture.
float remove_grain_level(Plane& ink) {
  const float low = quantile(ink.values, 0.1), high = quantile(ink.values, 0.3);
  const float deviation = (high - low) / 0.757f, level = high + 0.524f * deviation;
  for (float& value : ink.values) value = std::max(value - level, 0.f);
  return deviation;
}

bool is_stroke(const Mark& mark, const Plane& ink) {
  const double shortest = std::max(5.0, static_cast<double>(std::min(ink.height, ink.width)) / 50);
  return mark.box.size() >= shortest && mark.elongation() >= roundest_stroke;
}

// Puts the weightiest stroke first, or returns false if there is none.
bool lead_with_stroke(Writing& writing, float faintest) {
  const auto stroke = std::ranges::find_if(writing.marks, [&](const Mark& mark) {
    return mark.peak >= faintest && is_stroke(mark, writing.ink);
  });
  if (stroke == writing.marks.end()) return false;
  std::rotate(writing.marks.begin(), stroke, stroke + 1);
  return true;
}

std::optional<Writing> read_as_dark_ink(const Plane& grey, int64_t radius, bool on_paper) {
  Writing writing{ink_depth(grey, radius, on_paper), {}};
  const float grain = remove_grain_level(writing.ink);
  const float edge = std::max(faintest_edge, 4 * grain);
  const float faintest = std::max(faintest_stroke, 6.5f * grain);
  // A first look finds how dark the pen is, and so where to cut it from smudges and creases.
  writing.marks = find_marks(writing.ink, edge);
  if (!lead_with_stroke(writing, faintest)) return std::nullopt;
  writing.marks = find_marks(writing.ink, std::max(edge, 0.3f * writing.marks[0].peak));
  if (!lead_with_stroke(writing, faintest)) return std::nullopt;
  return writing;
}

// Long, thin marks of high contrast look like writing. Shadows, and the gaps between strokes that
// the wrong polarity finds, are broad.
double likeness_to_writing(const Writing& writing) {
  double total = 0;
  for (const Mark& mark : writing.marks) {
    if (!is_stroke(mark, writing.ink)) continue;
    total += (mark.elongation() - 3) * mark.peak * mark.peak * mark.weight() / mark.edge;
  }
  return total;
}

}  // namespace

// Neither the polarity nor the width of the pen is known, so each is tried.
std::optional<Writing> find_writing(const Plane& grey) {
  std::optional<Writing> best;
  double best_likeness = 0;
  for (const bool dark_ink : {true, false}) {
    const Plane plane = dark_ink ? grey : negated(grey);
    for (const int64_t radii_across : {5, 16, 50}) {
      const int64_t radius = 2 + grey.longer_side() / radii_across;
      std::optional<Writing> writing = read_as_dark_ink(plane, radius, dark_ink);
      const double likeness = writing ? likeness_to_writing(*writing) : 0;
      if (likeness <= best_likeness) continue;
      best = std::move(writing);
      best_likeness = likeness;
    }
  }
  return best;
}

}  // namespace tapegrad::data
