// Records a failing case, prints its repro, and builds and runs that where there is a compiler.
#pragma once

#include <filesystem>

#include "reports/triage/finding.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// Writes repro.cpp into `folder`, and notes in the finding how it went. Gives what it was
/// recorded on, or nothing when the fault did not show while it was being recorded.
std::optional<Environment> write_repro(const WorkerOptions& options, const Stop& stop,
                                       const std::filesystem::path& folder, Finding& finding);

/// Shell commands, for the folder of a program's source, that build it and run it on this library.
std::string build_line(const Environment& environment, const std::string& program);
std::string run_line(const Environment& environment, const std::string& program);

/// The most seconds that building a repro may take.
inline constexpr double build_limit = 600;

}  // namespace dnnfuzz
