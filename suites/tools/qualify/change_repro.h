// Writes the folder of a change that is no fault, and runs its repro on both builds.
#pragma once

#include "reports/compare/comparison.h"
#include "suites/tools/qualify/builds.h"

namespace dnnfuzz {

/// Does nothing for a kind of change that has no program of its own. The repro stands in
/// `run_folder`, under findings/.
void write_change_repro(const Builds& builds, const Differ& differ,
                        const std::filesystem::path& run_folder, Change& change);

}  // namespace dnnfuzz
