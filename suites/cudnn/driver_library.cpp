#include "suites/cudnn/driver_library.h"

#include <filesystem>
#include <fstream>

#include "reference/core/files.h"
#include "reference/core/text.h"

namespace dnnfuzz::cudnn {
namespace {

constexpr const char* driver_name = "libcuda.so.1";

bool holds_driver(const std::string& folder) {
  std::error_code ignored;
  return !folder.empty() &&
         std::filesystem::exists(std::filesystem::path(folder) / driver_name, ignored);
}

/// Without loading it: only a worker may do that.
bool has_own_driver() {
  Words folders = split(from_environment("LD_LIBRARY_PATH"), ':');
  folders.insert(folders.end(), {"/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu",
                                 "/usr/lib/aarch64-linux-gnu"});
  std::ifstream file("/etc/ld.so.cache", std::ios::binary);
  const std::string known{std::istreambuf_iterator<char>(file), {}};
  std::error_code ignored;
  return std::ranges::any_of(folders, holds_driver) ||
         known.find(driver_name) != std::string::npos ||
         std::filesystem::exists("/proc/driver/nvidia/version", ignored);
}

}  // namespace

std::string cache_folder() {
  return from_environment(
      "DNNFUZZ_CACHE",
      from_environment("XDG_CACHE_HOME", from_environment("HOME") + "/.cache") + "/dnnfuzz");
}

bool needs_cached_driver() {
  return from_environment("DNNFUZZ_DRIVER_LIBRARY").empty() && !has_own_driver();
}

std::optional<std::string> spare_driver_folder() {
  const std::string folder =
      from_environment("DNNFUZZ_DRIVER_LIBRARY", cache_folder() + "/cuda-compat/cuda-compat");
  if (folder == "none" || !holds_driver(folder) || has_own_driver()) return std::nullopt;
  return std::filesystem::absolute(folder).string();
}

}  // namespace dnnfuzz::cudnn
