#pragma once

#include <string_view>

namespace tapegrad {

/// One line on stderr, through the spdlog logger named "tapegrad". Register a logger of that name
/// beforehand to send the lines elsewhere.
void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace tapegrad
