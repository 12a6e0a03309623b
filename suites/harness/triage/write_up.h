// Writes a finding's folder: its repro, its workaround and its README.
#pragma once

#include <filesystem>

#include "suites/harness/process/worker_process.h"
#include "suites/harness/triage/investigate.h"

namespace dnnfuzz {

/// A request whose cases run in real workers, and whose findings are written into the run's folder.
TriageRequest request_on_workers(const WorkerOptions& options,
                                 const std::filesystem::path& run_folder,
                                 const std::string& replay_prefix,
                                 const std::optional<Environment>& good_build = {});

}  // namespace dnnfuzz
