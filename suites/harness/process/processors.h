// How many processors this process was given.
#pragma once

#include <filesystem>

namespace dnnfuzz {

/// Slurm and taskset narrow the affinity. Docker and Kubernetes leave it whole, and set a quota.
/// `root` is where /proc and /sys are.
int64_t usable_processors(const std::filesystem::path& root = "/");

}  // namespace dnnfuzz
