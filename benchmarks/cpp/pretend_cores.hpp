#pragma once

#include <chrono>

namespace bench {

/// The time as it would be if the parts of each op had run side by side.
struct PretendClock {
  static std::chrono::steady_clock::time_point now();
};

}  // namespace bench
