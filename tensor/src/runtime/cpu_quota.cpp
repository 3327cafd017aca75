#include "runtime/cpu_quota.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace tapegrad {
namespace {

using std::filesystem::path;

// For no limit, version 2 writes "max" and version 1 writes -1.
double quota_of_group(const path& group, bool is_version_2) {
  long long quota = 0, period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<double>(quota) / static_cast<double>(period)
                                 : HUGE_VAL;
}

}  // namespace

double cpu_quota(const path& root) {
  double least = HUGE_VAL;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, name; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, name);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    // A container may see its own group at the top, and none of the folders that its name has.
    path group = root / (is_version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    least = std::min(least, quota_of_group(group, is_version_2));
    for (const path& folder : path(name).relative_path())
      least = std::min(least, quota_of_group(group /= folder, is_version_2));
  }
  return least;
}

}  // namespace tapegrad
