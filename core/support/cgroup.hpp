#pragma once

#include <optional>
#include <string>

namespace gpucore {

// The tightest CPU quota on the process's control group and its ancestors, in cores, rounded up.
// Reads cgroup v2 and v1. `membership` lists the process's groups, and `root` is where they are mounted.
std::optional<unsigned> cgroup_core_quota(const std::string& membership = "/proc/self/cgroup",
                                          const std::string& root = "/sys/fs/cgroup");

}  // namespace gpucore
