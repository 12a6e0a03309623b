#include "suites/cudnn/versions.h"

#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <filesystem>
#include <fstream>

namespace dnnfuzz::cudnn {
namespace {

namespace fs = std::filesystem;

bool mentions(const fs::path& path, const std::string& text) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.find(text) != std::string::npos) return true;
  }
  return false;
}

/// NVIDIA's wheels lie in site-packages/nvidia/PART/lib, and conda's packages in PREFIX/FOLDER.
std::string package_of(const fs::path& file) {
  const fs::path part = file.parent_path().parent_path();
  const bool is_wheel = part.parent_path().filename() == "nvidia";
  const fs::path top = is_wheel ? part.parent_path().parent_path() : part;
  const std::string own_name = file.lexically_relative(top);
  std::error_code ignored;
  for (const fs::path& record :
       fs::directory_iterator(is_wheel ? top : top / "conda-meta", ignored)) {
    if (is_wheel ? record.filename().string().starts_with("nvidia_") &&
                       mentions(record / "RECORD", own_name + ",")
                 : mentions(record, '"' + own_name + '"'))
      return fmt::format(" ({}: {})", is_wheel ? "pip" : "conda", record.stem().string());
  }
  return "";
}

}  // namespace

std::string distribution_name() {
  constexpr std::string_view key = "PRETTY_NAME=";
  std::ifstream file("/etc/os-release");
  for (std::string line; std::getline(file, line);) {
    std::erase(line, '"');
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "an unknown distribution";
}

std::string kernel_name() {
  utsname names{};
  uname(&names);
  return fmt::format("{} {} {}", +names.sysname, +names.release, +names.machine);
}

std::string c_library_name() { return std::string("glibc ") + gnu_get_libc_version(); }

std::string release_of(const std::string& library) {
  std::error_code error;
  const fs::path file = fs::canonical(library, error);
  return error ? fs::path(library).filename().string()
               : file.filename().string() + package_of(file);
}

}  // namespace dnnfuzz::cudnn
