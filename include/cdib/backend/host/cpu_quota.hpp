#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

namespace cdib::detail::host {

/// How many cores' time the control groups of this process allow, rounded up. `root` stands for "/".
inline int cores_in_quota(const std::filesystem::path& root) {
  double cores = std::numeric_limits<int>::max();
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // The lines are NUMBER:CONTROLLERS:PATH. Version 2 names no controller.
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool is_unified = controllers.empty();
    if (!is_unified && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;

    // Any ancestor may hold the limit. A container often sees its own group at the top.
    const std::filesystem::path mount = root / (is_unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();; group = group.parent_path()) {
      double quota = 0, period = 0;
      if (is_unified) {
        std::ifstream(mount / group / "cpu.max") >> quota >> period;
      } else {
        std::ifstream(mount / group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(mount / group / "cpu.cfs_period_us") >> period;
      }
      if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
      if (group.empty()) break;
    }
  }
  return static_cast<int>(cores);
}

}  // namespace cdib::detail::host
