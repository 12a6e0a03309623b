// What --workload, --batch and --type mean.
#pragma once

#include "suites/tools/cli/options.h"

namespace dnnfuzz::cli {

/// Reads each workload once, as a pipe can be read no more often. Throws InputError.
Options with_workloads(Options options);

}  // namespace dnnfuzz::cli
