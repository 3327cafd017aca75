#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::plot {

/// `text` as the content of an element or a quoted attribute. Bytes that XML forbids become U+FFFD.
std::string escaped(std::string_view text);

/// A generous guess: the font is the reader's.
double text_width(std::string_view text, double font_size);
/// `text`, cut short with an ellipsis if it is wider than `width`.
std::string fitted(std::string_view text, double font_size, double width);
/// `text` broken at spaces into lines that fit `width`.
std::vector<std::string> wrapped(std::string_view text, double font_size, double width);

/// At most `digits` significant digits, and an exponent without padding: `1e-5`.
std::string significant(double value, int digits);

}  // namespace tapegrad::plot
