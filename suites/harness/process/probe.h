// Finds out what the machine can serve, and that the library works at all, before a run.
#pragma once

#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// Also fixes the options to what was found, so that no later worker settles for less.
/// Throws EnvironmentError.
Environment probe(WorkerOptions& options, const Stop& stop = never);

}  // namespace dnnfuzz
