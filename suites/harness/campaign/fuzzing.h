// A campaign's first phase: cases through workers into the run's state.
#pragma once

#include "suites/harness/campaign/campaign.h"
#include "suites/harness/campaign/run_state.h"

namespace dnnfuzz {

/// The time that the campaign's facts have already counts against its limit.
/// Throws EnvironmentError and InputError.
void fuzz(const Campaign& campaign, RunState& run_state);

}  // namespace dnnfuzz
