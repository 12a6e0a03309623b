// Runs cases in a fresh worker, with cuDNN's own log and the loader's.
#pragma once

#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// As CUDNN_LOGLEVEL_DBG counts.
enum class LogLevel : uint8_t { warnings = 2, calls = 3 };

struct LoggedRun {
  std::string log;           ///< of a long one, its start and its end
  Words libraries;           ///< the paths of all that the worker loaded, also if it then died
  std::string compiler_log;  ///< NVRTC's, of the last kernel that did not compile
};

/// `asks_compiler` takes a C compiler, and a cuDNN that loads NVRTC as a library.
LoggedRun run_logged(const WorkerOptions& options, const Stop& stop, const Words& lines,
                     LogLevel level, double soft_timeout = 0, bool asks_compiler = false);

}  // namespace dnnfuzz
