// What --workload, --batch and --type mean.
#pragma once

#include "suites/tools/cli/options.h"

namespace dnnfuzz::cli {

/// Reads each workload once, as a pipe can be read no more often. Throws InputError.
Options with_workloads(Options options);

/// For the commands that give no verdict by layer, where one that --op drops would go unnoticed.
void check_layers_are_selected(const Options& options);

}  // namespace dnnfuzz::cli
