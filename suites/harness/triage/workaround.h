// For a fault in one engine: whether an errata file that blocks it helps, and what that costs.
#pragma once

#include "reports/triage/finding.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// Has no note where no one engine is to blame.
Workaround find_workaround(const WorkerOptions& options, const Stop& stop,
                           const Environment& environment, const Finding& finding);

/// A worker's result names only the first engine, so a process of this kind lists their order.
inline constexpr const char* engine_lister_argument = "--list-engines";

/// The arguments are the program, the one above, the library, the device and the case.
[[noreturn]] void list_engines(const Words& arguments);

}  // namespace dnnfuzz
