#pragma once

#include <tapegrad/plot/charts.hpp>

#include <map>

namespace tapegrad::plot {

inline constexpr Color white{0xffffff};
inline constexpr Color ink{0x1e293b};
inline constexpr Color muted_ink{0x5b677a};
inline constexpr Color rule{0xe2e8f0};

/// `#2563eb`
std::string hex(Color color);
/// `from` at 0, `to` at 1.
Color blend(Color from, Color to, double amount);

/// The colours of one figure, in which a name keeps the colour it first got.
class Palette {
 public:
  Color pick(const std::string& name, std::optional<Color> wanted);

 private:
  std::map<std::string, Color> picked_;
  size_t next_ = 0;
};

}  // namespace tapegrad::plot
