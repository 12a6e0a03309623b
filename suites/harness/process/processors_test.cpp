#include "suites/harness/process/processors.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "reference/core/files.h"

namespace dnnfuzz {
namespace {

int64_t with_files(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("dnnfuzz-root-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    write_file(root / name, text + "\n");
  }
  const int64_t count = usable_processors(root);
  std::filesystem::remove_all(root);
  return count;
}

TEST(Processors, AQuotaCountsInEitherVersionAndFromAnyGroupAbove) {
  const int64_t all = with_files({});
  if (all == 1) GTEST_SKIP() << "one processor cannot be narrowed";
  EXPECT_EQ(with_files({{"proc/self/cgroup", "0::/pod/box"},
                        {"sys/fs/cgroup/pod/cpu.max", "50000 100000"},
                        {"sys/fs/cgroup/pod/box/cpu.max", "max 100000"}}),
            1);
  EXPECT_EQ(with_files({{"proc/self/cgroup", "4:memory:/\n3:cpu,cpuacct:/docker/a"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            1);
  EXPECT_EQ(with_files({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}),
            all);
}

}  // namespace
}  // namespace dnnfuzz
