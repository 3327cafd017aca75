#include "colors.hpp"

#include <cctype>
#include <cmath>

namespace tapegrad::plot {
namespace {

struct NamedColor {
  std::string_view name;
  uint32_t rgb;
};

constexpr NamedColor optimizer_colors[] = {
    {"sgd", 0x1f2937},     {"gradient descent", 0x1f2937}, {"momentum", 0xe69500},
    {"adagrad", 0x009e73}, {"rmsprop", 0xd6336c},          {"adam", 0x2563eb},
    {"adamw", 0x56b4e9},   {"adadelta", 0x7a8b00},         {"lion", 0x8c510a},
    {"l-bfgs", 0x5b21b6},
};

/// None is an optimizer's, so that no other line is mistaken for one.
constexpr std::array<uint32_t, 8> other_colors{0x0e8fa8, 0xea580c, 0x9356dc, 0x65a30d,
                                               0x8793a6, 0xe879c0, 0x9f1d20, 0xc9b400};

}  // namespace

std::optional<Color> optimizer_color(std::string_view name) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == b; };
  for (const NamedColor& known : optimizer_colors) {
    if (std::ranges::equal(name, known.name, same_letter)) return Color{known.rgb};
  }
  return std::nullopt;
}

std::string hex(Color color) { return fmt::format("#{:06x}", color.rgb & white.rgb); }

Color blend(Color from, Color to, double amount) {
  Color result;
  for (const int shift : {0, 8, 16}) {
    const double channel = std::lerp(from.rgb >> shift & 0xff, to.rgb >> shift & 0xff, amount);
    result.rgb |= static_cast<uint32_t>(std::lround(channel)) << shift;
  }
  return result;
}

Color Palette::pick(const std::string& name, std::optional<Color> wanted) {
  if (wanted) return *wanted;
  if (const std::optional<Color> reserved = optimizer_color(name)) return *reserved;
  if (name.empty() || !picked_.contains(name)) {
    picked_[name] = Color{other_colors[next_++ % other_colors.size()]};
  }
  return picked_[name];
}

}  // namespace tapegrad::plot
