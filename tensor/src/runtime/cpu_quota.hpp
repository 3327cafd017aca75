#pragma once

#include <filesystem>

namespace tapegrad {

/// How many cores' worth of time this process's control groups allow it, as a container's CPU
/// limit sets: the least over its group and those above, or infinity. `root` holds proc/ and sys/.
double cpu_quota(const std::filesystem::path& root = "/");

}  // namespace tapegrad
