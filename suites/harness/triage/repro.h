// Records a failing case, prints its repro, and builds and runs that where there is a compiler.
#pragma once

#include <filesystem>

#include "reports/triage/finding.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// Writes repro.cpp into `folder`, and notes in the finding how it went. False when there was
/// nothing to write, because the fault did not show while it was being recorded.
bool write_repro(const WorkerOptions& options, const Stop& stop,
                 const std::filesystem::path& folder, Finding& finding);

/// Shell commands, for the folder of a program's source, that build it and run it on this library.
std::string build_line(const Environment& environment, const std::string& program);
std::string run_line(const Environment& environment, const std::string& program);

/// The most seconds that building a repro may take.
inline constexpr double build_limit = 600;

/// How often to try a fault that showed `hits` times in `tries`, so as to miss it under 1% of the
/// time.
int64_t tries_needed(const Finding& finding);

/// A hang is watched this long wherever only its place matters, and not its length.
inline constexpr double soft_timeout_seconds = 2;

}  // namespace dnnfuzz
