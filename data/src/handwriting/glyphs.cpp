#include "handwriting/glyphs.hpp"

namespace tapegrad::data {
namespace {

// The marks that the pen of the main stroke could have made, each as a glyph. That one is first.
std::vector<Glyph> pieces_of(const Writing& writing) {
  const Mark& main = writing.marks.front();
  std::vector<Glyph> pieces{Glyph(main)};
  for (const Mark& mark : std::span(writing.marks).subspan(1)) {
    const bool is_alike = mark.peak >= 0.4f * main.peak && mark.sharpness >= 0.5 * main.sharpness;
    if (is_alike && !mark.is_surroundings()) pieces.emplace_back(mark);
  }
  return pieces;
}

// A stroke may lie some way off, as the bar of a 5 does. Anything smaller is a speck, unless it
// all but touches: then the pen has skipped.
bool is_near(const Glyph& glyph, const Glyph& piece) {
  const double size = glyph.box.size();
  const bool is_stroke = piece.box.size() >= 0.2 * size && !piece.marks[0]->is_dot();
  if (is_stroke) return glyph.box.gap(piece.box) <= 0.3 * size;
  return std::ranges::any_of(
      glyph.marks, [&](const Mark* mark) { return mark->box.gap(piece.box) <= 0.04 * size; });
}

// Moves into `glyph` the pieces that belong to it, also those that do only once it has grown.
template <class Belongs>
void gather(Glyph& glyph, std::vector<Glyph>& pieces, const Belongs& belongs) {
  while (true) {
    const auto piece = std::ranges::find_if(
        pieces, [&](const Glyph& other) { return belongs(other) && is_near(glyph, other); });
    if (piece == pieces.end()) return;
    glyph.add(*piece);
    pieces.erase(piece);
  }
}

Glyph take_first(std::vector<Glyph>& pieces) {
  Glyph first = std::move(pieces.front());
  pieces.erase(pieces.begin());
  return first;
}

bool share_columns(const Box& a, const Box& b) {
  return -2 * a.gap_across(b) > std::min(a.width(), b.width());
}

}  // namespace

Glyph main_glyph(const Writing& writing) {
  std::vector<Glyph> pieces = pieces_of(writing);
  Glyph glyph = take_first(pieces);
  gather(glyph, pieces, [&](const Glyph& piece) {
    const bool is_cut_neighbour = piece.marks[0]->on_frame > 0 && glyph.box.gap(piece.box) > 0 &&
                                  glyph.marks[0]->on_frame == 0;
    return !is_cut_neighbour;
  });
  return glyph;
}

std::vector<Glyph> row_of_glyphs(const Writing& writing) {
  std::vector<Glyph> pieces = pieces_of(writing), columns;
  while (!pieces.empty()) {
    Glyph& glyph = columns.emplace_back(take_first(pieces));
    gather(glyph, pieces, [&](const Glyph& piece) { return share_columns(glyph.box, piece.box); });
  }

  const Box main = columns.front().box;
  std::vector<Glyph> digits, scraps;
  for (Glyph& glyph : columns) {
    const bool is_digit =
        glyph.box.height() * 20 >= main.height() * 9 && glyph.box.gap_down(main) < main.height();
    (is_digit ? digits : scraps).push_back(std::move(glyph));
  }
  std::ranges::sort(digits, {},
                    [](const Glyph& glyph) { return glyph.box.left + glyph.box.right; });
  for (const Glyph& scrap : scraps) {
    Glyph& nearest = *std::ranges::min_element(
        digits, {}, [&](const Glyph& digit) { return digit.box.gap_across(scrap.box); });
    if (is_near(nearest, scrap)) nearest.add(scrap);
  }
  return digits;
}

}  // namespace tapegrad::data
