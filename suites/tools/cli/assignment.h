// Records what a run was asked to do, and reads that back for --resume.
#pragma once

#include "suites/harness/campaign/campaign.h"
#include "suites/tools/cli/options.h"

namespace dnnfuzz::cli {

Assignment assignment_of(const Options& options, const Campaign& campaign);

/// The run that --resume is to finish; nothing when there is none yet. Throws InputError.
std::optional<RunFacts> run_to_resume(const Options& options);

/// Takes what was not given from the stored run.
Options with_stored_options(Options options, const RunFacts& stored);

/// Throws InputError, which names what differs, unless the campaign is the stored run's.
void continue_from(const RunFacts& stored, Campaign& campaign);

}  // namespace dnnfuzz::cli
