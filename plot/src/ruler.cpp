#include "ruler.hpp"

#include <cmath>

#include "text.hpp"

namespace tapegrad::plot {
namespace {

constexpr double largest_shown = 1e300;  // so that no span overflows

/// The least of 1, 2, 5, 10, 20... and 0.5, 0.2... that reaches `wanted`.
double round_step(double wanted) {
  const double power = std::pow(10.0, std::floor(std::log10(wanted)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= wanted) return factor * power;
  }
  return 10 * power;
}

std::vector<double> multiples(double step, double low, double high) {
  std::vector<double> values;
  const auto last = std::llround(std::floor(high / step + 1e-6));
  for (auto k = std::llround(std::ceil(low / step - 1e-6)); k <= last; ++k) {
    values.push_back(static_cast<double>(k) * step);
  }
  return values;
}

std::vector<double> linear_ticks(double low, double high, double most) {
  return multiples(round_step((high - low) / most), low, high);
}

/// Between 10^low and 10^high: powers of ten, and as many values between them as there is room for.
std::vector<double> log_ticks(double low, double high, double most) {
  const double decades = high - low;
  if (decades < 0.8) return linear_ticks(std::pow(10.0, low), std::pow(10.0, high), most - 1);
  const std::vector<double> factors = 3 * decades <= most   ? std::vector<double>{1, 2, 5}
                                      : 2 * decades <= most ? std::vector<double>{1, 3}
                                                            : std::vector<double>{1};
  std::vector<double> values;
  for (const double exponent :
       multiples(std::max(1.0, round_step(decades / most)), low - 1, high)) {
    for (const double factor : factors) {
      const double position = exponent + std::log10(factor);
      if (position > low - 1e-9 && position < high + 1e-9) {
        values.push_back(factor * std::pow(10.0, exponent));
      }
    }
  }
  return values;
}

std::string tick_label(double value, bool percent) {
  constexpr int digits = 12;  // enough for any tick, and few enough to hide rounding errors
  const double size = std::abs(value);
  if (percent) return significant(100 * value, digits) + "%";
  if (size >= 1e6 && size < 1e12) return significant(value / 1e6, digits) + "M";
  if (size >= 1e4 && size < 1e6) return significant(value / 1e3, digits) + "k";
  return significant(value, digits);
}

}  // namespace

Ruler::Ruler(std::string_view op, const AxisOptions& options, std::string label)
    : options_(options), label_(std::move(label)) {
  for (const std::optional<double>& end : {options.min, options.max}) {
    if (end && !can_show(*end)) {
      fail(op, "an axis cannot end at {}; give a finite{} number", *end,
           options.log ? ", positive" : "");
    }
  }
  if (options.min && options.max && !distinct(position(*options.min), position(*options.max))) {
    fail(op, "an axis runs from {} to {}; min must be below max", *options.min, *options.max);
  }
}

bool Ruler::can_show(double value) const {
  return std::abs(value) < largest_shown && (!options_.log || value > 1 / largest_shown);
}

double Ruler::position(double value) const { return options_.log ? std::log10(value) : value; }

bool Ruler::distinct(double low, double high) const {
  return high - low > (options_.log ? 1e-9 : std::max(1e-9 * std::abs(low), 1 / largest_shown));
}

void Ruler::include(double value) {
  if (!can_show(value)) return;
  least_ = std::min(least_, position(value));
  greatest_ = std::max(greatest_, position(value));
}

std::pair<double, double> Ruler::ends() const {
  const bool has_data = least_ <= greatest_;
  double low = options_.min ? position(*options_.min) : has_data ? least_ : 0;
  double high = options_.max ? position(*options_.max) : has_data ? greatest_ : 1;
  double padding = 0.03 * (high - low);
  if (!distinct(low, high)) {
    low = high = options_.min ? low : high;
    padding = options_.log || !distinct(0, std::abs(low)) ? 1 : std::abs(low) / 2;
  }
  return {options_.min ? low : low - padding, options_.max ? high : high + padding};
}

double Ruler::fraction(double value) const {
  constexpr double far_outside = 100;
  const auto [low, high] = ends();
  return std::clamp((position(value) - low) / (high - low), -far_outside, far_outside);
}

std::vector<Tick> Ruler::ticks(double most) const {
  const auto [low, high] = ends();
  std::vector<Tick> ticks;
  for (const double value : (options_.log ? log_ticks : linear_ticks)(low, high, most)) {
    if (can_show(value)) ticks.push_back({fraction(value), tick_label(value, options_.percent)});
  }
  return ticks;
}

}  // namespace tapegrad::plot
