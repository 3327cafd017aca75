#pragma once

#include <tapegrad/tensor/error.hpp>

#include <cmath>
#include <cstdint>

// Each throws from `op`, naming the option. NaN passes none of them.
namespace tapegrad::optim {

inline void require_non_negative(std::string_view op, std::string_view option, double value) {
  if (!std::isfinite(value) || value < 0)
    fail(op, "{} must be finite and at least 0, not {}", option, value);
}

inline void require_positive(std::string_view op, std::string_view option, double value) {
  if (!std::isfinite(value) || value <= 0)
    fail(op, "{} must be finite and above 0, not {}", option, value);
}

inline void require_fraction(std::string_view op, std::string_view option, double value) {
  if (std::isnan(value) || value < 0 || value >= 1)
    fail(op, "{} must be in [0, 1), not {}", option, value);
}

inline void require_at_least(std::string_view op, std::string_view option, int64_t value,
                             int64_t least) {
  if (value < least) fail(op, "{} must be at least {}, not {}", option, least, value);
}

}  // namespace tapegrad::optim
