// Runs cases in a fresh worker, with cuDNN's own log and the loader's.
#pragma once

#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// As CUDNN_LOGLEVEL_DBG counts.
enum class LogLevel : uint8_t { warnings = 2, calls = 3 };

struct LoggedRun {
  std::string log;  ///< of a long one, its start and its end
  Words libraries;  ///< the paths of all that the worker loaded, also if it then died
};

LoggedRun run_logged(const WorkerOptions& options, const Stop& stop, const Words& lines,
                     LogLevel level, double soft_timeout = 0);

}  // namespace dnnfuzz
