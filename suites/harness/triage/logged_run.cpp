#include "suites/harness/triage/logged_run.h"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "suites/harness/triage/repro_commands.h"

namespace dnnfuzz {
namespace {

namespace fs = std::filesystem;

/// Twice this can be attached to a ticket.
constexpr size_t kept_bytes = size_t{1} << 19U;

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "dnnfuzz-log-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw EnvironmentError(fmt::format("cannot make {}: {}", name, std::strerror(errno)));
    path = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

std::string ends_of(const fs::path& path) {
  std::error_code error;
  const size_t size = fs::file_size(path, error);
  std::ifstream file(path, std::ios::binary);
  const auto part = [&](size_t start, size_t length) {
    std::string text(length, '\0');
    file.seekg(static_cast<std::streamoff>(start)).read(text.data(), std::ssize(text));
    return text;
  };
  if (error || size <= 2 * kept_bytes) return error ? "" : part(0, size);
  return fmt::format("{}\n\n[{} bytes are left out here]\n\n{}", part(0, kept_bytes),
                     size - 2 * kept_bytes, part(size - kept_bytes, kept_bytes));
}

/// The loader adds the process's number to the name of its log.
Words libraries_in(const fs::path& folder) {
  constexpr std::string_view mark = "calling init: ";
  std::set<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::ifstream file(entry.path());
    for (std::string line; entry.path().stem() == "loader" && std::getline(file, line);) {
      if (const size_t at = line.find(mark); at != std::string::npos)
        paths.insert(line.substr(at + mark.size()));
    }
  }
  return {paths.begin(), paths.end()};
}

/// It is built here, so that no installation has to carry it. False if that fails.
bool build_nvrtc_audit(const fs::path& library, const Stop& stop) {
  static const std::map<std::string, std::string> sources{
#include "nvrtc_audit.inc"
  };
  constexpr double build_seconds = 60;
  const fs::path source = library.string() + ".c";
  write_file(source, sources.at("nvrtc_audit"));
  Words arguments = compiler_command();
  arguments.insert(arguments.end(),
                   {"-x", "c", "-shared", "-fPIC", "-Wl,--as-needed", source, "-o", library});
  try {
    const std::optional<ExitStatus> ending = Process({arguments}).wait(stop, build_seconds);
    return ending && ending->signal == 0 && ending->code == 0;
  } catch (const EnvironmentError&) {
    return false;  // the ticket says that its repro was not built either
  }
}

}  // namespace

LoggedRun run_logged(const WorkerOptions& options, const Stop& stop, const Words& lines,
                     LogLevel level, double soft_timeout, bool asks_compiler) {
  const ScratchFolder folder;
  WorkerProcess worker(options, stop);
  worker.options().variables = {{"CUDNN_LOGLEVEL_DBG", std::to_string(static_cast<int>(level))},
                                {"CUDNN_LOGDEST_DBG", folder.path / "cudnn.log"},
                                {"LD_DEBUG", "files"},
                                {"LD_DEBUG_OUTPUT", folder.path / "loader"}};
  // cuDNN 8 has a switch for each level.
  if (level == LogLevel::calls) worker.options().variables.emplace("CUDNN_LOGINFO_DBG", "1");
  if (asks_compiler && build_nvrtc_audit(folder.path / "audit.so", stop))
    worker.options().variables.insert(
        {{"LD_AUDIT", folder.path / "audit.so"}, {"DNNFUZZ_NVRTC_LOG", folder.path / "nvrtc.log"}});
  worker.run(lines, soft_timeout);
  worker.retire();
  return {ends_of(folder.path / "cudnn.log"), libraries_in(folder.path),
          ends_of(folder.path / "nvrtc.log")};
}

}  // namespace dnnfuzz
