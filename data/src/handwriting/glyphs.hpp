#pragma once

#include "handwriting/ink.hpp"

namespace tapegrad::data {

/// The marks that make one digit.
struct Glyph {
  explicit Glyph(const Mark& mark) : marks{&mark}, box(mark.box) {}
  void add(const Glyph& other) {
    marks.insert(marks.end(), other.marks.begin(), other.marks.end());
    box = box.joined(other.box);
  }

  std::vector<const Mark*> marks;
  Box box;
};

/// The weightiest stroke, with the strokes and fragments near it.
Glyph main_glyph(const Writing& writing);
/// The digits in the row of that stroke, from left to right.
std::vector<Glyph> row_of_glyphs(const Writing& writing);

}  // namespace tapegrad::data
