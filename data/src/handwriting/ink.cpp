#include "handwriting/ink.hpp"

#include "handwriting/filters.hpp"

namespace tapegrad::data {
namespace {

constexpr float faintest_edge = 0.035f, faintest_stroke = 0.075f;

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
// from low quantiles of a normal distribution, since ink may cover more than half of the image.
float remove_grain_level(Plane& ink) {
  const float low = quantile(ink.values, 0.1), high = quantile(ink.values, 0.3);
  const float deviation = (high - low) / 0.757f, level = high + 0.524f * deviation;
  for (float& value : ink.values) value = std::max(value - level, 0.f);
  return deviation;
}

// The gaps between light strokes are dark marks too, but no darker than most of what is around.
bool stands_out(const Mark& mark, const Plane& grey) {
  const auto margin = static_cast<int64_t>(mark.box.size() / 4), step = 1 + margin / 8;
  std::vector<float> around, own;
  for (int64_t y = mark.box.top - margin; y < mark.box.bottom + margin; y += step) {
    for (int64_t x = mark.box.left - margin; x < mark.box.right + margin; x += step) {
      if (grey.contains(y, x)) around.push_back(grey(y, x));
    }
  }
  for (const int64_t pixel : mark.pixels) own.push_back(grey.values[pixel]);
  return !around.empty() && quantile(around, 0.65) - quantile(own, 0.35) > 0.35f * mark.peak;
}

// Cut close, a digit may lie along the frame, and a bold 1 is hardly longer than a dot.
bool fills_image(const Mark& mark, const Plane& grey) {
  const bool is_narrow = grey.height > 2 * grey.width;
  return mark.box.height() * 5 > grey.height * 4 && mark.box.width() * 3 > grey.width * 2 &&
         (is_narrow || (mark.on_frame < 0.4 && mark.elongation() > 9));
}

// What is left of a rule or of the paper's edge: a level line, or an upright one at the side.
bool is_stray_line(const Box& box, const Plane& grey) {
  const bool at_side = box.right * 6 < grey.width || box.left * 6 > grey.width * 5;
  return box.width() > 4 * box.height() ||
         (at_side && box.height() > 8 * box.width() && box.height() * 2 > grey.height);
}

bool has_shape_of_stroke(const Mark& mark, const Plane& grey) {
  const double share = mark.box.size() / static_cast<double>(std::min(grey.height, grey.width));
  const bool is_speck =
      mark.box.size() < 8 || share < 0.025 || (share < 0.08 && mark.elongation() < 12);
  if (is_speck || is_stray_line(mark.box, grey)) return false;
  // Where a shadow's edge meets the frame, it leaves a stubby wedge.
  const bool is_wedge = mark.on_frame > 0.1 && mark.elongation() < 12;
  return fills_image(mark, grey) || !(mark.is_dot() || is_wedge || mark.is_surroundings());
}

bool is_stroke(const Mark& mark, const InkedImage& image) {
  return mark.peak >= std::max(faintest_stroke, 6.5f * image.grain) && mark.sharpness > 0.3 &&
         has_shape_of_stroke(mark, image.grey) && stands_out(mark, image.grey);
}

// The marks above `threshold`, with the weightiest stroke first; none if there is no stroke.
std::vector<Mark> marks_led_by_stroke(const InkedImage& image, float threshold) {
  std::vector<Mark> marks = find_marks(image, threshold);
  const auto stroke =
      std::ranges::find_if(marks, [&](const Mark& mark) { return is_stroke(mark, image); });
  if (stroke == marks.end()) return {};
  std::rotate(marks.begin(), stroke, stroke + 1);
  return marks;
}

struct Reading {
  Writing writing{};
  double weight = 0;  // of its strokes together
  int64_t radius = 0;
  bool dark_ink = true;
};

Reading read_ink(const Plane& original, int64_t radius, bool dark_ink) {
  const Plane grey = dark_ink ? original : negated(original);
  Plane ink = ink_depth(grey, radius, dark_ink);
  const InkedImage image{grey, ink, remove_grain_level(ink)};
  // A first look finds how dark the pen is, and so where to cut it from smudges and creases.
  const float edge = std::max(faintest_edge, 4 * image.grain);
  const std::vector<Mark> rough = find_marks(image, edge);
  if (rough.empty()) return {};
  std::vector<Mark> marks = marks_led_by_stroke(image, std::max(edge, 0.3f * rough[0].peak));
  if (marks.empty()) marks = marks_led_by_stroke(image, edge);
  double weight = 0;
  for (const Mark& mark : marks) weight += is_stroke(mark, image) ? mark.weight() : 0;
  if (!dark_ink) weight *= 0.6;  // light ink is the rarer kind
  return {{std::move(ink), std::move(marks)}, weight, radius, dark_ink};
}

// Neither the polarity nor the width of the pen is known, so each is tried. A larger radius also
// takes in more shadow, so it has to do clearly better.
Reading likeliest_reading(const Plane& grey) {
  Reading best;
  for (const int64_t radii_across : {50, 16, 5}) {
    const double to_beat = 1.2 * best.weight;
    for (const bool dark_ink : {true, false}) {
      Reading reading = read_ink(grey, 2 + grey.longer_side() / radii_across, dark_ink);
      if (reading.weight > std::max(to_beat, best.weight)) best = std::move(reading);
    }
  }
  return best;
}

bool ran_into_shadow(const Mark& before, const Mark& after) {
  return before.on_frame == 0 && after.on_frame > 0 && after.box.size() > 1.4 * before.box.size();
}

}  // namespace

std::optional<Writing> find_writing(const Plane& grey) {
  Reading reading = likeliest_reading(grey);
  if (reading.weight == 0) return std::nullopt;
  // Junctions and filled loops are broader than the pen, and too small a radius takes them for
  // paper.
  const Mark& stroke = reading.writing.marks.front();
  const auto roomy = static_cast<int64_t>(4 * stroke.width());
  if (roomy > reading.radius) {
    Reading whole = read_ink(grey, roomy, reading.dark_ink);
    if (whole.weight > 0 && !ran_into_shadow(stroke, whole.writing.marks.front()))
      reading = std::move(whole);
  }
  return std::move(reading.writing);
}

}  // namespace tapegrad::data
