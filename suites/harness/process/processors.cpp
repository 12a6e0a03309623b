#include "suites/harness/process/processors.h"

#include <sched.h>

#include <fstream>

#include "reference/core/text.h"

namespace dnnfuzz {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// From a control group of either version. No limit reads as "max" or -1.
int64_t quota_of(const fs::path& group) {
  Words words = split(first_line(group / "cpu.max"), ' ');
  if (words.size() != 2)
    words = {first_line(group / "cpu.cfs_quota_us"), first_line(group / "cpu.cfs_period_us")};
  const int64_t quota = parse_integer(words[0]).value_or(0);
  const int64_t period = parse_integer(words[1]).value_or(0);
  return quota > 0 && period > 0 ? divide_up(quota, period) : largest_int64;
}

}  // namespace

int64_t usable_processors(const fs::path& root) {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const Words parts = split(line, ':');
    if (parts.size() != 3) continue;
    if (!parts[1].empty() && std::ranges::count(split(parts[1], ','), "cpu") == 0) continue;
    // The limit of any group above holds too.
    fs::path group = root / "sys/fs/cgroup" / parts[1];
    for (const std::string& name : split(parts[2], '/'))
      count = std::min(count, quota_of(group /= name));
  }
  return count;
}

}  // namespace dnnfuzz
