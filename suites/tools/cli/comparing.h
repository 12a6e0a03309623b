// What the commands that compare builds share.
#pragma once

#include "reports/compare/engine_change.h"
#include "suites/tools/cli/commands.h"
#include "suites/tools/qualify/confirmation.h"

namespace dnnfuzz::cli {

/// These throw InputError.
Thresholds thresholds_of(const Options& options);
void check_comparable(const Options& options, const Environment& before, const Environment& after);

Confirmation confirmation_of(const Options& options, const Builds& builds,
                             const std::filesystem::path& folder);

/// Inspects the run diff. A machine that fails meanwhile ends up as the comparison's shortfall.
BuildComparison confirmed(const Confirmation& confirmation, RunDiff& run_diff);

/// Does nothing for an empty path, and says so where no file would help.
void save_errata(const EngineChanges& changes, const std::filesystem::path& path);

/// Prints the result, and gives the exit code or throws EnvironmentError.
Exit conclude(const Options& options, const Qualification& qualification,
              const std::filesystem::path& folder);

}  // namespace dnnfuzz::cli
