// Works out from a campaign's store what was done, and what is still in doubt.
#pragma once

#include "suites/harness/campaign/campaign.h"

namespace dnnfuzz {

/// The cases that were deferred and that no known issue explains, each with the signature of the
/// hang that it may be.
std::vector<Result> unexplained_slow_cases(const Campaign& campaign, const Run& run);

Account account_of(const Campaign& campaign, const Run& run);

}  // namespace dnnfuzz
