#pragma once

namespace digits {

inline constexpr int exit_failed = 1, exit_bad_usage = 2, exit_interrupted = 130;

}  // namespace digits
